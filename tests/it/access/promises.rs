//! docs/security.md names the test that holds each promise.

use std::{fs, path::Path};

#[test]
fn every_test_that_the_security_page_names_exists() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
    let page = fs::read_to_string(docs.join("security.md")).unwrap();
    let link = regex::Regex::new(r"\[`(\w+)`\]\((\.\./[^)]+)\)").unwrap();
    let links: Vec<_> = link.captures_iter(&page).map(|found| found.extract().1).collect();
    assert!(links.len() > 30);
    for [name, path] in links {
        let source = fs::read_to_string(docs.join(path)).unwrap();
        assert!(source.contains(&format!(" {name}(")), "{path} has no {name}");
    }
}
