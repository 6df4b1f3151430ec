use xifold_formats::{ReadOptions, parse_brackets};

use crate::common::*;

#[test]
fn brackets_in_their_usual_forms() {
    let clean = load("a.mrg", "(S (NP 8\u{a0}1\\/2) (VP is (X \\)))");
    assert_eq!(brackets(&clean, "data"), ["(S (NP 8\u{a0}1\\/2) (VP is (X \\)))"]);
    for text in [
        "( (S(NP 8\u{a0}1\\/2)(VP(is)(X \\))) )",
        "*x* notice *x*\n((S\n\t(NP 8\u{a0}1\\/2 )\n  ( VP is (X \\))\n))",
    ] {
        assert_eq!(load("a.mrg", text), clean);
    }
    let classed = load("a.tsv", "very good\t(a () b ())\n-1\t()\n(c)\n");
    assert_eq!(brackets(&classed, "data"), ["(a () b)", "()", "(c)"]);
    assert_eq!(targets(&classed), ["very good", "-1", "-"]);
}

#[test]
fn the_class_from_the_root_leaves_no_scores_behind() {
    let options = options(|it| it.class_from_root = Some(true));
    let dataset = load_with("a", "(3 (2 It) (4 2))\n( (1 bad) )", &options).unwrap();
    assert_eq!(targets(&dataset), ["3", "1"]);
    assert_eq!(brackets(&dataset, "data"), ["( ( (It)) ( (2)))", "(\\u{} bad)"]);
}

#[test]
fn broken_trees_are_refused() {
    let plain = &ReadOptions::default();
    refuses(
        "a.mrg",
        plain,
        &[
            ("(a b)\n(a (b c)\n(a b)", "line 2: unbalanced"),
            ("(a b)\n(a b))", "line 2: unbalanced"),
            ("(a b)\n1 (a b)", "line 2: expected a tree"),
        ],
    );
    refuses(
        "a.inex",
        plain,
        &[("1:a($)\n1:a(b($)", "line 2: unbalanced"), ("1:a($))", "unbalanced")],
    );
    refuses(
        "a.nwk",
        plain,
        &[
            ("(a,b);\n((a,b);", "line 2: unbalanced"),
            ("(a,b)", "no \";\""),
            ("(a:x,b);", "\"x\" is not a number"),
            ("('a,b);", "quote is never closed"),
            ("(a[,b);", "comment is never closed"),
        ],
    );
    refuses(
        "a.klp",
        plain,
        &[
            ("1 |BT| (a b) |ET|\n1 |BT| (a b)", "line 2: |ET| is missing"),
            ("1 |BT| (a b |ET|", "unbalanced"),
            ("1 1:nan", "not a finite number"),
            ("A |BT:x| (a) |ET|\nB |BT:y| (a) |ET|", "line 2: this line lacks the field \"x\""),
        ],
    );
    let message = parse_brackets(["(a)", "(a) (b)"]).unwrap_err().to_string();
    assert_eq!(message, "the trees, line 2: \"(b)\" follows the tree");
}

#[test]
fn inex_marks_leaves_with_a_dollar() {
    let dataset = load("a.tree", "7:1(65(4($) 9($)) 15($ 18($)))");
    assert_eq!(brackets(&dataset, "data"), ["(1 (65 4 9) (15 () 18))"]);
    assert_eq!(targets(&dataset), ["7"]);
}

#[test]
fn svmlight_holds_several_trees_and_vectors() {
    let dataset =
        load("a", "1 |BT| (a b) |BT| |ET| 3:1 1:2e1 |BV| 1:5 |EV| # note\n-1\t|BT|(c)|BT|(d)|ET|");
    assert_eq!(brackets(&dataset, "tree"), ["(a b)", "(c)"]);
    assert_eq!(brackets(&dataset, "tree2"), ["()", "(d)"]);
    assert_eq!(targets(&dataset), ["1", "-1"]);
    assert_eq!(
        show(&dataset.retain_fields(|it| it.name == "vector").unwrap()),
        "{'target':'1','fields':{'vector':{'vector':{'3':1,'1':20},'features':['3','1']}}} \
         {'target':'-1','fields':{'vector':{'vector':{}}}}"
    );
    assert_eq!(
        show(&load("a", "+1 qid:3 7:0.5")),
        "{'target':'+1','vector':{'7':0.5},'features':['7']}"
    );
}

#[test]
fn kelp_names_its_fields() {
    assert_eq!(
        show(&load("a", "NUM |BS:q| a | # ? |ES| |BV:bow| _:_:1.0 |EV| |BT:t| (X##a(b::n)) |ET| ")),
        "{'target':'NUM','fields':{'q':{'text':'a | # ?'},'bow':{'vector':{'_:_':1},'features':['_:_']},\
         't':{'tree':['X##a','b::n'],'parents':[-1,0]}}}"
    );
}

#[test]
fn newick_quotes_comments_and_lengths() {
    let dataset = load("a", "[&R] (A_b:0.1,'it''s (x)' [a [b]] : 1e-3,\n(C,)95:2)root;x;");
    let first = "(root A\\u{20}b it's\\u{20}\\u{28}x\\u{29} (95 C \\u{}))";
    assert_eq!(brackets(&dataset, "data"), [first, "(x)"]);
}

#[test]
fn conllu_gives_the_usual_trees() {
    let text = "# sent_id = s1\n# class = yes\n1-2 It's _ _ _ _ _ _ _ _\n1 It it P _ _ 2 subj _ _\n\
                2 's be V _ _ 0 root _ _\n2.1 x x V _ _ _ _ 2:conj _\n3 OK _ A _ _ 2 comp _ _\n";
    let text = text.replace(' ', "\t");
    let dataset = load_with("a", &text, &options(|it| it.target = Some("class".into()))).unwrap();
    let tree = |field| {
        ["LEX##", "POS##", "SYNT##"]
            .iter()
            .fold(brackets(&dataset, field).concat(), |all, it| all.replace(it, ""))
    };
    assert_eq!(tree("grct"), "(root (subj (P it)) (V be) (comp (A ok)))");
    assert_eq!(tree("lct"), "(be (it P subj) (ok A comp) V root)");
    assert_eq!(tree("loct"), "(be it ok)");
    assert_eq!((&*dataset.id(0), targets(&dataset)), ("s1", vec!["yes"]));
    refuses(
        "a.conllu",
        &ReadOptions::default(),
        &[
            (text.replace("2\tsubj", "1\tsubj"), "line 4: the parents form a cycle"),
            (text.replace("2\tsubj", "0\tsubj"), "one root"),
            (text.replace("2\tsubj", "9\tsubj"), "not one of the 3 nodes"),
            (text.replace("3\tOK", "4\tOK"), "line 7: the word number"),
            (text.replace("comp\t_\t_", "co"), "expected 10 cells"),
        ],
    );
}

#[test]
fn xml_namespaces_entities_and_doctypes() {
    let text = b"<?xml version='1.0' encoding='ISO-8859-1'?><!DOCTYPE a SYSTEM 'a.dtd' [\n\
        <!-- <!ENTITY one '<old/>'> --><!ENTITY two '<c/>&one;'><!ENTITY one \"<d/>\">]><!-- <x/> -->\n\
        <n:a xmlns:n='u' kind='p &amp; q'>&nbsp;&lt;&#60;<caf\xe9><![CDATA[<y/>]]></caf\xe9>&two;</n:a>";
    let dataset = load_with("a", text, &options(|it| it.target = Some("kind".into()))).unwrap();
    assert_eq!(brackets(&dataset, "data"), ["(a café c d)"]);
    assert_eq!(targets(&dataset), ["p & q"]);

    let laughs: String = (0..12)
        .map(|it| format!("<!ENTITY e{it} '{}'>", format!("&e{};", it + 1).repeat(9)))
        .collect();
    refuses(
        "a.xml",
        &ReadOptions::default(),
        &[
            (
                &*format!("<!DOCTYPE a [{laughs}<!ENTITY e12 'ha'>]><a>&e0;</a>"),
                "expands to far more",
            ),
            ("<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>", "expands to far more"),
            ("<!DOCTYPE a [<!ENTITY e SYSTEM 'other.xml'>]><a>&e;</a>", "never read"),
            ("<a>&e;</a>", "not declared"),
            ("<a>\n<b></a>", "line 2"),
            ("<a><b/>", "never closed"),
        ],
    );
}
