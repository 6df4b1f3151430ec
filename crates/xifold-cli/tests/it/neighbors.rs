use crate::run::Folder;

const ORIGINALS: &str = "def total(prices, rate):
    result = 0
    for price in prices:
        result += price * rate
    return round(result, 2)

def names(people):
    return sorted(person.name for person in people)

def nothing(): pass
";

const COPY: &str = "def add_up(xs, k):
    # Renamed, and no longer rounded.
    s = 0
    for x in xs:
        s += x * k
    return s
";

#[test]
fn tables_and_mistakes() {
    let folder = Folder::with(&[
        ("a.py", ORIGINALS),
        ("b.py", COPY),
        ("a.fa", ">x\nACGT\n>y\nACGA\n>z\nACGT\n"),
    ]);
    insta::assert_snapshot!(folder.transcripts(&[
        "neighbors . --top 1",
        "neighbors . --min-nodes 10 --min-similarity 0.4 -o pairs.csv -q",
        "neighbors b.py --against a.py --top 2 --json",
        "neighbors a.fa -k spectrum(k=2)",
        "neighbors b.py",
        "neighbors a.fa --against a.py",
        "neighbors a.fa --min-nodes 5",
    ]));
}

#[test]
fn a_model_remembers_how_code_was_read() {
    let folder = Folder::with(&[("a.py", ORIGINALS), ("b.py", COPY)]);
    folder.output("fit b.py --unit file --names none -p 2 -o m");
    assert_eq!(folder.json("encode m a.py")["rows"], 1);
}
