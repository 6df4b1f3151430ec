//! Source code and web pages.

use std::fs;

use xifold_core::Control;
use xifold_formats::{Format, Language, Names, ReadOptions, Unit, read};
use xifold_structures::Dataset;

use crate::common::*;

fn ids(dataset: &Dataset) -> Vec<String> {
    (0..dataset.len()).map(|item| dataset.id(item).into_owned()).collect()
}

fn trees(name: &str, text: &str, names: Names) -> Vec<String> {
    brackets(&load_with(name, text, &options(|it| it.names = Some(names))).unwrap(), "code")
}

#[test]
fn names_are_masked_and_operators_kept() {
    let text = "def f(a):\n    '''Help.'''\n    return g(a.b) + 1  # note\n";
    let tree = |f, a, g, b, one| {
        [format!(
            "(function_definition {f} (parameters {a}) (block (return_statement (binary_operator \
             (call {g} (argument_list (attribute {a} {b}))) + {one}))))"
        )]
    };
    let masked = "identifier";
    assert_eq!(trees("a.py", text, Names::All), tree("f", "a", "g", "b", "1"));
    assert_eq!(trees("a.py", text, Names::Used), tree(masked, masked, "g", "b", "1"));
    assert_eq!(trees("a.py", text, Names::None), tree(masked, masked, masked, masked, "integer"));
}

#[test]
fn in_each_language_variables_and_comments_do_not_count() {
    for (name, text) in [
        ("a.py", "def NAME(VAR):\n    return call(VAR.member[1:], 'text') - 2 #NOTE\n"),
        ("a.rs", "fn NAME(VAR: &T) -> u8 { /*NOTE*/ call(VAR.member, \"text\") - 2 }"),
        ("a.js", "class A { NAME(VAR) { /*NOTE*/ return call(VAR.member, 'text') - 2; } }"),
        ("a.c", "int NAME(struct t *VAR) { /*NOTE*/ return call(VAR->member, \"text\") - 2; }"),
        (
            "a.java",
            "class A { int NAME(T VAR) { /*NOTE*/ return call(VAR.member, \"text\") - 2; } }",
        ),
    ] {
        let spelled = |f, x, note| text.replace("NAME", f).replace("VAR", x).replace("NOTE", note);
        let original = spelled("f", "x", "");
        let tree = |text: &str| trees(name, text, Names::Used);
        assert_eq!(tree(&original).len(), 1);
        assert_eq!(tree(&spelled("other", "y", " hello ")), tree(&original), "{name}");
        for (old, new) in
            [("- 2", "+ 2"), ("2", "3"), ("call", "run"), ("member", "part"), ("text", "word")]
        {
            assert_ne!(tree(&original.replace(old, new)), tree(&original), "{name}: {old}");
        }
    }
}

#[test]
fn inner_functions_are_items_of_their_own() {
    let python =
        load("a.py", "class A:\n  def f(self):\n    def g(): pass\n    return lambda: 1\n");
    assert_eq!(ids(&python), ["a.py:2", "a.py:3"]);
    assert!(brackets(&python, "code")[0].contains("(block function_definition (return"));
    let script = "(function () {\nconst f = () => { g(x => x); };\nfunction h() {}\n})();";
    assert_eq!(ids(&load("a.js", script)), ["a.js:1", "a.js:2", "a.js:3"]);
    assert_eq!(ids(&load("a.java", "interface A { int f();\ndefault void g() {} }")), ["a.java:2"]);
    let whole = load_with("a.js", script, &options(|it| it.unit = Some(Unit::File)));
    assert_eq!(ids(&whole.unwrap()), ["a.js"]);
    refuses(
        "a.h",
        &ReadOptions::default(),
        &[("int f(void);", "--unit file"), ("\nint f( {", "syntax errors: a.h:2")],
    );
}

#[test]
fn ways_of_saving_make_no_difference() {
    let text = "\ndef f():\n    # é\n    return '''a\nb'''\n";
    let marked = format!("\u{feff}{text}");
    let variants: [Vec<u8>; 5] = [
        text.replace('\n', "\r\n").into(),
        text.chars().map(|letter| letter as u8).collect(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        gzip(text.trim_end().as_bytes()),
        marked.into(),
    ];
    variants.iter().for_each(|variant| assert_eq!(load("a.py", variant), load("a.py", text)));
    let given = ReadOptions { language: Some(Language::Python), ..Default::default() };
    assert_eq!(ids(&load_with("script", text, &given).unwrap()), ["script:2"]);
    let unknown = ReadOptions { format: Some(Format::Code), ..Default::default() };
    refuses("script", &unknown, &[(text, "--language")]);
}

#[test]
fn a_project_says_what_was_left_out() {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in [
        ("src/ü.rs", "fn f() {}\nfn g() { let = ; }"),
        ("main.py", "def f(): pass"),
        ("src/empty.py", ""),
        ("src/packed.c", "\0\x01"),
        ("web/app.min.js", "function f(){}"),
        ("web/node_modules/x/index.js", "function f(){}"),
        ("env/pyvenv.cfg", ""),
        ("env/lib/a.py", "def f(): pass"),
        (".git/hook.py", "def f(): pass"),
        ("logo.png", "\0"),
        ("data.csv", "1,2"),
    ] {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let load = |path: &str, options| {
        read(folder.path().join(path), &options, &Control::default()).unwrap()
    };
    let loaded = load("", ReadOptions::default());
    assert_eq!(ids(&loaded.dataset), ["main.py:1", "src/ü.rs:1", "src/ü.rs:2"]);
    assert_eq!(targets(&loaded.dataset), ["-", "src", "src"]);
    let notes = [
        "left out as vendored or generated (name one to read it): env/, web/app.min.js, web/node_modules/",
        "left out as other kinds of file: 1 .csv, 1 .png",
        "left out as binary: src/packed.c",
        "left out as they define no function (see --unit): src/empty.py",
        "read in spite of syntax errors: src/ü.rs:2",
    ];
    assert_eq!(loaded.notes, notes);
    assert_eq!(ids(&load("web/node_modules", ReadOptions::default()).dataset), ["x/index.js:1"]);
    let python = ReadOptions { language: Some(Language::Python), ..Default::default() };
    assert_eq!(ids(&load("", python).dataset), ["main.py:1"]);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("nowhere", folder.path().join("link.py")).unwrap();
        assert!(
            load("", ReadOptions::default())
                .notes
                .contains(&"left out as unreadable: link.py".into())
        );
    }
}

#[test]
fn deep_code_is_read() {
    let text = format!("def f(): return {}1{}", "[".repeat(100_000), "]".repeat(100_000));
    assert_eq!(load("a.py", text).fields()[0].structures.labels().len(), 100_006);
}

#[test]
fn pages_are_built_as_browsers_build_them() {
    let page = b"<!DOCTYPE html><title>caf\xe9</title><P>a<p>b<br><table><td><script>'<i>'</script></table>";
    let expected = "(html (head title) (body p (p br) (table (tbody (tr (td script))))))";
    for name in ["a.html", "page"] {
        assert_eq!(brackets(&load(name, page), "data"), [expected]);
    }
    refuses(
        "a.html",
        &ReadOptions::default(),
        &[("<div>".repeat(1_000_000), "more than 4096 deep")],
    );
}
