use xifold_core::Control;
use xifold_formats::{ReadAs, ReadOptions, read_bytes};

use crate::common::*;

fn columns(column: &str, target: &str, id: &str) -> ReadOptions {
    let given = |name: &str| (!name.is_empty()).then(|| name.to_owned());
    options(|it| (it.column, it.target, it.id) = (given(column), given(target), given(id)))
}

#[test]
fn numeric_tables_as_people_save_them() {
    let expected = "{'target':'0.5','vector':[1.5,1200]} {'vector':[-3,4]}";
    for text in [
        "a,b,y\n1.5,1200,0.5\n-3,4,\n",
        "a;b;y\n1,5;1.200;0,5\n-3;4;NA\n",
        "a\tb\ty\n1.5\t1,200\t0.5\n−3\t4\t\n",
        "Results, 2020\n\n A , B , Y \n1.5, 1200, 0.5\n,,\n-3,4,\n",
        "Results;;\na;b;y\n1.5;1200;0.5\na;b;y\n-3;4;\n",
        "sep=|\n\"a\"|\"b\"|\"y\"|\n\"1.5\"|1200|0.5|\n-3|4||\n",
        ",a,b,y\n1,1.5,1200,0.5\n2,-3,4,\n",
    ] {
        assert_eq!(
            show(&load_with("a.csv", text, &columns("", "y", "")).unwrap()),
            expected,
            "{text}"
        );
    }
    let headerless = load_with("a.csv", "1.5,1200,0.5\n-3,4,\n", &columns("", "3", ""));
    assert_eq!(show(&headerless.unwrap()), expected);
}

#[test]
fn columns_that_are_left_out_are_reported() {
    let loaded = read_bytes("a.csv", "x,kind\n1,a\n", &ReadOptions::default(), &Control::default());
    assert_eq!(loaded.unwrap().notes, ["column \"kind\" holds no numbers and is left out"]);
}

#[test]
fn quotes_between_tabs_may_be_ordinary_characters() {
    let text = "ham\t\"Hi\" there, \nspam\t\"open\nham\tshut\"\n";
    let dataset = load_with("a.tsv", text, &columns("2", "1", "")).unwrap();
    assert_eq!(
        show(&dataset),
        r"{'target':'ham','text':'\'Hi\' there, '} {'target':'spam','text':'\'open'} {'target':'ham','text':'shut\''}"
    );
}

#[test]
fn a_column_is_read_as_asked() {
    let padded = load_with("a.data", "EI,  A-1,   AC\nEI, B-2,  GT\n", &columns("3", "1", "2"));
    assert_eq!(
        show(&padded.unwrap()),
        "{'id':'A-1','target':'EI','text':'AC'} {'id':'B-2','target':'EI','text':'GT'}"
    );
    let read = |text: &str, read_as| {
        let mut options = columns("x", "", "");
        options.item.read_as = Some(read_as);
        load_with("a.csv", text, &options)
    };
    let words = read("n,x\n1,\"to, \"\"be\"\"\r\nor\"", ReadAs::Words).unwrap();
    assert_eq!(show(&words), r"{'sequence':['to,','\'be\'','or']}");
    assert_eq!(
        read("x\n(a,b)r;\n(c,d)s\n", ReadAs::Newick),
        read("x\n(r a b)\n(s c d)", ReadAs::Brackets)
    );
    assert!(read("x\n(r a)\n(r", ReadAs::Brackets).unwrap_err().contains("line 3: unbalanced"));
}

#[test]
fn a_stored_target_may_be_absent() {
    let options = ReadOptions { allow_unlabelled: true, ..columns("", "y", "") };
    assert_eq!(show(&load_with("a.csv", "a,b\n1,2", &options).unwrap()), "{'vector':[1,2]}");
}

#[test]
fn unclear_and_broken_tables_name_the_cause() {
    refuses(
        "a.csv",
        &columns("", "y", ""),
        &[
            ("a;y\n1,234;p", "line 2: the comma in \"1,234\" may mark decimals or thousands"),
            ("a;y\n1,5;p\n2.5;q", "line 3: \"2.5\" in column \"a\" has another decimal mark"),
            ("a,b,y\n1,2,p\n1,2\n1,2,q", "line 3: expected 3 cells, found 2"),
            ("a,y\n1,p\n2,\"q\n3,r", "line 3: a quote is never closed"),
            ("a,y\n1,p\nNaN,q", "line 3: \"NaN\" in column \"a\" is not finite"),
            ("a,y\n1,p\n,q", "missing value"),
            ("a,b\n1,2", "--target \"y\" is not a column; the columns are \"a\", \"b\""),
            ("a,y,y\n1,2,3", "both called"),
            ("a,b,y\nu,v,w", "--column"),
            ("a,y\n", "no rows"),
            ("n,a,y\nu,1,p\nv,2,q\nTotal,3,", "line 4: the last row holds totals"),
        ],
    );
    refuses(
        "a.csv",
        &columns("x", "y", ""),
        &[("n,x,y\nu,AC,1\nTotal,,1", "line 3: the last row holds totals")],
    );
    refuses("a.csv", &columns("2", "1", ""), &[("p,AC\nq,GT", "--header or --no-header")]);
}

#[test]
fn later_tables_are_aligned_by_column_name() {
    let control = xifold_core::Control::default();
    let mut options = ReadOptions { aside: vec!["g".into()], ..columns("", "y", "") };
    let first =
        xifold_formats::read_bytes("a.csv", "a,g,b,a,y\n1,7,2,3,p", &options, &control).unwrap();
    assert_eq!(first.aside, [["7"]]);
    options = ReadOptions { allow_unlabelled: true, ..columns("", "y", "") };
    options.item.vector_columns = first.vector_columns;
    for text in ["B,extra,a,a\n2,9,1,3", "1,2,3"] {
        assert_eq!(show(&load_with("b.csv", text, &options).unwrap()), "{'vector':[1,2,3]}");
    }
    refuses(
        "b.csv",
        &options,
        &[("a,c,a\n1,2,3", "column \"b\" of the training table is missing")],
    );
}
