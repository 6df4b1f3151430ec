use std::fs;
use std::io::{Cursor, Read, Write};

use xifold_formats::{
    ArrayFormat, Format, MatrixWriter, NpzWriter, Output, SparseRows, TableWriter, WriteError,
    write_dataset,
};

use crate::common::*;

#[test]
fn an_output_that_is_not_committed_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    fs::write(&path, "old").unwrap();
    let files = || fs::read_dir(&folder).unwrap().count();
    let mut output = Output::create(&path).unwrap();
    assert_eq!(files(), 1);
    output.write_all(&[b'x'; 1 << 17]).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"old");
    drop(output);
    assert_eq!((files(), fs::read(&path).unwrap()), (1, b"old".to_vec()));
    Output::create(&path).unwrap().commit().unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"");
    for bad in [folder.path().join("missing/out"), folder.path().to_owned()] {
        assert!(Output::create(bad).unwrap_err().to_string().starts_with("cannot write"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn links_devices_and_pipes_are_written_through() {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let write = |path: &dyn AsRef<std::path::Path>| {
        let mut output = Output::create(path)?;
        output.write_all(b"new")?;
        output.commit()
    };
    let folder = tempfile::tempdir().unwrap();
    let (link, file) = (folder.path().join("link"), folder.path().join("file"));
    symlink("file", &link).unwrap();
    write(&link).unwrap();
    fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    write(&link).unwrap();
    assert!(link.is_symlink() && fs::read(&file).unwrap() == b"new");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);

    write(&"/dev/null").unwrap();
    assert!(write(&"/dev/full").unwrap_err().to_string().starts_with("cannot write /dev/full"));
    let (reader, writer) = std::io::pipe().unwrap();
    let mut output = Output::create(format!("/dev/fd/{}", writer.as_raw_fd())).unwrap();
    output.write_all(b"first").and_then(|()| output.flush()).unwrap();
    drop(reader);
    output.write_all(b"second").unwrap();
    assert!(output.commit().unwrap_err().is_closed_pipe());
}

#[test]
fn text_in_tables_stays_text() {
    let mut table = TableWriter::new(Vec::new(), ArrayFormat::Tsv, &["id"]).unwrap();
    for text in ["a\tb", "say \"x\"", "=1+1", "@a\nb", "-1", "+1.5", "-x", "<a>"] {
        table.row(&[text.into()]).unwrap();
    }
    let expected = "id\n\"a\tb\"\n\"say \"\"x\"\"\"\n'=1+1\n\"'@a\nb\"\n-1\n+1.5\n'-x\n<a>\n";
    assert_eq!(String::from_utf8(table.finish()).unwrap(), expected);
}

#[test]
fn a_precomputed_kernel_numbers_its_rows_and_classes() {
    let writer = MatrixWriter::new(Vec::new(), ArrayFormat::Libsvm, 2, 2).unwrap();
    let mut writer = writer.with_targets(Some(&[Some("spam".into()), Some("ham".into())]));
    writer.write_rows(&[1.0, 0.0]).unwrap();
    writer.write_rows(&[0.0, 2.5]).unwrap();
    assert_eq!(writer.finish().unwrap(), b"2 0:1 1:1 2:0\n1 0:2 1:0 2:2.5\n");
}

#[test]
fn an_array_that_is_not_filled_is_an_error() {
    let matrix = MatrixWriter::new(Vec::new(), ArrayFormat::Npy, 2, 2).unwrap();
    assert!(matches!(matrix.finish(), Err(WriteError::Shape { expected: 4, found: 0 })));
    let mut npz = NpzWriter::new(Vec::new());
    npz.start("A", &[3]).unwrap();
    assert!(matches!(npz.finish(), Err(WriteError::Shape { expected: 3, found: 0 })));
}

#[test]
fn archives_hold_their_arrays() {
    let mut npz = NpzWriter::new(Vec::new());
    npz.start("B", &[1, 2, 1]).unwrap();
    [1.0, 2.0].iter().for_each(|&value| npz.write(&[value]).unwrap());
    assert_eq!(show(&load("a.npz", npz.finish().unwrap())), "{'sequence':[[1],[2]]}");

    let mut bytes = Vec::new();
    let matrix = SparseRows { columns: 2, bounds: &[0, 1], indices: &[1], values: &[0.5] };
    matrix.write_npz(&mut bytes, Some(&["ab".into(), "é".into()])).unwrap();
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    let endings: [(_, &[u8]); 5] = [
        ("format", b"\ncsr"),
        ("shape", b"\n\x01\0\0\0\x02\0\0\0"),
        ("indptr", b"\n\0\0\0\0\x01\0\0\0"),
        ("data", &0.5f64.to_le_bytes()),
        ("feature_names", b"\na\0\0\0b\0\0\0\xe9\0\0\0\0\0\0\0"),
    ];
    for (name, ending) in endings {
        let mut array = Vec::new();
        zip.by_name(&format!("{name}.npy")).unwrap().read_to_end(&mut array).unwrap();
        assert!(array.ends_with(ending), "{name}");
    }
}

#[test]
fn a_format_refuses_what_it_cannot_hold() {
    for (text, format, what) in [
        ("(a b)", Format::Fasta, "trees of symbols"),
        (r#"{"text":"Ab"}"#, Format::Fasta, "the symbol \"b\""),
        ("@data\n1,2\n3", Format::Npy, "unequal lengths"),
        ("@data\n1,2", Format::PianoRoll, "MIDI notes"),
        (r#"{"target":"a:b","vector":[1]}"#, Format::Ts, "the class"),
        ("1 |BT| (a) |ET| 1:1", Format::Brackets, "several fields"),
    ] {
        let mut bytes = Vec::new();
        let message = write_dataset(&mut bytes, &load("a", text), format).unwrap_err().to_string();
        assert!(message.contains(what) && bytes.is_empty(), "{message}");
    }
}
