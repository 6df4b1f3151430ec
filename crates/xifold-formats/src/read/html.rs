//! The tree of a web page's elements, as a browser builds it.

use html5ever::tendril::TendrilSink;
use scraper::{Html, HtmlTreeSink};
use xifold_core::{Bytes, Control};
use xifold_structures::Dataset;

use super::collect::Trees;
use super::fault::{Fault, Parsed};

/// The standard's algorithm searches the open elements at each tag, so depth costs quadratic time.
const DEEPEST: usize = 4096;
/// The text that is parsed between two looks at the depth and the size.
const STEP: usize = 2048;

pub(super) fn read(text: &str, control: &Control) -> Parsed<Dataset> {
    let sink = HtmlTreeSink::new(Html::new_document());
    let (mut parser, mut rest) = (html5ever::parse_document(sink, Default::default()), text);
    while !rest.is_empty() {
        let (step, after) = rest.split_at(rest.ceil_char_boundary(STEP));
        parser.process(step.into());
        let page = parser.tokenizer.sink.sink.0.borrow();
        if page.tree.nodes().next_back().is_some_and(|node| node.ancestors().nth(DEEPEST).is_some())
        {
            return Err(Fault::at(step, format!("elements are nested more than {DEEPEST} deep")));
        }
        control.check()?;
        control
            .reserve("parsing the page", Bytes::of::<[u8; 400]>(page.tree.nodes().len() as f64))?;
        rest = after;
    }
    let (page, mut trees) = (parser.finish(), Trees::default());
    // Each entry is a node to open, or else the end of an element.
    let mut work = vec![Some(*page.root_element())];
    while let Some(next) = work.pop() {
        let Some(node) = next else {
            trees.shape.close()?;
            continue;
        };
        if let Some(element) = node.value().as_element() {
            trees.open(element.name())?;
            work.push(None);
        }
        work.extend(node.children().rev().map(Some));
    }
    Ok(Dataset::single(trees.finish()?))
}
