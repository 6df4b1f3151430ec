//! Every download here is from a loopback server that the test starts.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpListener;
use std::thread;

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempDir;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::manifest::{Checksum, File, sha256};
use super::*;

const TEXT: &[u8] = b">1\nGATTACA\n";

fn response(status: &str, length: usize, body: &[u8]) -> Vec<u8> {
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    [head.as_bytes(), body].concat()
}

fn ok(body: &[u8]) -> Vec<u8> {
    response("200 OK", body.len(), body)
}

/// The address of a server that gives `reply` to those who ask for `path`, and 404 to others.
fn serve(path: &str, reply: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, wanted) = (listener.local_addr().unwrap(), format!("GET /{path} "));
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let absent = response("404 Not Found", 0, b"");
            stream.write_all(if head[0].starts_with(&wanted) { &reply } else { &absent }).unwrap();
        }
    });
    format!("http://{address}")
}

fn set(url: Option<String>, path: &str) -> Set {
    let sha256 = match path.ends_with(".zip") {
        true => Checksum::Members([("a.fa".into(), sha256(TEXT))].into()),
        false => Checksum::Whole(sha256(TEXT)),
    };
    let [about, origin, licence, citation] = Default::default();
    let files = vec![File { path: path.into(), sha256 }];
    Set { name: "set".into(), about, origin, licence, citation, url, files }
}

fn download(set: &Set, folder: &TempDir) -> Result<State> {
    provide(set, folder.path(), Some(&download::agent(None)))
}

fn gzipped(contents: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(contents).unwrap();
    encoder.finish().unwrap()
}

fn zipped(name: &str, contents: &[u8]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file(name, SimpleFileOptions::default()).unwrap();
    writer.write_all(contents).unwrap();
    writer.finish().unwrap().into_inner()
}

#[test]
fn downloads_are_stored_in_the_form_that_is_read() {
    for (pattern, served, body, stored) in [
        ("{}", "a.fa", TEXT.to_vec(), "a.fa"),
        ("{}", "a.fa", TEXT.to_vec(), "a.fa.gz"),
        ("{}.gz", "a.fa.gz", gzipped(TEXT), "a.fa.gz"),
        ("{}", "a.zip", zipped("a//a.fa", TEXT), "a.zip"),
        ("all.zip", "all.zip", zipped("all/a.fa", TEXT), "a.fa"),
    ] {
        let folder = TempDir::new().unwrap();
        let set = set(Some(format!("{}/{pattern}", serve(served, ok(&body)))), stored);
        assert_eq!(download(&set, &folder).unwrap(), State::Downloaded);
        assert_eq!(download(&set, &folder).unwrap(), State::Verified);
        let path = folder.path().join("set").join(stored);
        let read = xifold::formats::read(path, &Default::default(), &Default::default());
        assert_eq!(read.unwrap().dataset.len(), 1);
        assert_eq!(fs::read_dir(folder.path().join("set")).unwrap().count(), 1);
    }
}

#[test]
fn a_failed_download_names_its_cause_and_leaves_nothing() {
    for (path, reply, cause) in [
        ("a.fa", ok(b"other"), "but the manifest has"),
        ("a.fa", response("200 OK", 100, TEXT), "disconnected"),
        ("a.fa", response("503 Service Unavailable", 0, b""), "503"),
        ("a.zip", ok(&zipped("b.fa", TEXT)), "the zip has no a.fa"),
        ("a.zip", ok(&zipped("a.fa", b"other")), "a.fa: its SHA-256"),
    ] {
        let (folder, url) = (TempDir::new().unwrap(), format!("{}/{path}", serve(path, reply)));
        let error = format!("{:#}", download(&set(Some(url.clone()), path), &folder).unwrap_err());
        assert!(error.starts_with(&url) && error.contains(cause), "{error}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}

#[test]
fn a_named_folder_is_only_read_and_a_damaged_download_is_replaced() {
    let folder = TempDir::new().unwrap();
    let published = set(Some(format!("{}/a.fa", serve("a.fa", ok(TEXT)))), "a.fa");
    let missing = State::Missing(vec!["a.fa".into()]);
    assert_eq!(provide(&published, folder.path(), None).unwrap(), missing);
    assert_eq!(download(&set(None, "a.fa"), &folder).unwrap(), missing);

    let path = folder.path().join("set/a.fa");
    fs::create_dir(folder.path().join("set")).unwrap();
    fs::write(&path, "damaged").unwrap();
    let error = format!("{:#}", provide(&published, folder.path(), None).unwrap_err());
    assert!(error.contains("a.fa: its SHA-256"), "{error}");
    assert_eq!(fs::read(&path).unwrap(), b"damaged");
    assert_eq!(download(&published, &folder).unwrap(), State::Downloaded);
    assert_eq!(fs::read(&path).unwrap(), TEXT);
}

#[test]
fn the_manifest_is_complete() {
    let mut names = HashSet::new();
    for set in Manifest::embedded().unwrap().sets {
        assert!(names.insert(set.name.clone()) && !set.files.is_empty(), "{}", set.name);
        assert!(
            [&set.about, &set.origin, &set.licence, &set.citation].iter().all(|it| !it.is_empty())
        );
        assert!(set.url.iter().all(|url| url.starts_with("https://")), "{}", set.name);
        for file in &set.files {
            let sums = match &file.sha256 {
                Checksum::Whole(sum) => vec![sum],
                Checksum::Members(sums) => sums.values().collect(),
            };
            assert!(!sums.is_empty() && sums.iter().all(|sum| sum.len() == 64), "{}", file.path);
        }
    }
}
