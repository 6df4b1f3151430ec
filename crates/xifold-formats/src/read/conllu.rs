//! Dependency parses, as the three trees of Croce, Moschitti and Basili and as words.

use xifold_core::Control;
use xifold_structures::{Dataset, Field, Sequences, Structures};

use super::collect::{Children, Trees};
use super::context::Context;
use super::fault::{Fault, Parsed, quote};
use super::text::{all_lines, non_blank, offset_in};
use crate::ReadOptions;

#[derive(Default)]
struct Sentence<'a> {
    id: Option<String>,
    target: Option<String>,
    words: Vec<Word<'a>>,
}

struct Word<'a> {
    form: &'a str,
    lemma: &'a str,
    tag: &'a str,
    relation: &'a str,
    head: Option<usize>,
}

pub(super) fn read(
    text: &str,
    options: &ReadOptions,
    context: &mut Context,
    control: &Control,
) -> Parsed<Dataset> {
    let sentences = sentences(text, options)?;
    let mut trees = Encodings::default();
    for sentence in &sentences {
        control.check()?;
        trees.add(&sentence.words).map_err(|fault| fault.moved_to(sentence.words[0].form))?;
    }
    let words = sentences.iter().map(|sentence| sentence.words.iter().map(|word| word.form));
    let field = |name: &str, structures: Structures| Field { name: name.into(), structures };
    let dataset = Dataset::new(vec![
        field("grct", trees.relations.finish()?.into()),
        field("lct", trees.lexical.finish()?.into()),
        field("loct", trees.lemmas.finish()?.into()),
        field("words", Sequences::from_tokens(words)?.into()),
    ])?;
    let (ids, targets) = sentences.into_iter().map(|it| (it.id, it.target)).unzip();
    super::expect_targets(
        context.annotate(dataset, ids, targets)?,
        options,
        "comment `# NAME = …`",
        context,
    )
}

/// `text` without its last sentence, which may go on, and the lines that lead up to that.
pub(super) fn before_last_sentence(text: &str) -> &str {
    let number =
        |line: &str| line.trim_ascii().split('\t').next()?.trim_ascii().parse::<u32>().ok();
    let mut lines = text.rsplit('\n').skip_while(|line| number(line) != Some(1)).skip(1);
    let last_word = lines.find(|line| number(line).is_some());
    &text[..last_word.map_or(0, |line| offset_in(text, line) + line.len() + 1)]
}

fn sentences<'a>(text: &'a str, options: &ReadOptions) -> Parsed<Vec<Sentence<'a>>> {
    let (mut sentences, mut next) = (Vec::new(), Sentence::default());
    let id_key = options.item.id.as_deref().unwrap_or("sent_id");
    for line in all_lines(text).map(str::trim_ascii).filter(|line| !line.is_empty()) {
        if let Some(comment) = line.strip_prefix('#') {
            let (key, value) = comment.split_once('=').unwrap_or_default();
            let is = |wanted: &str| wanted.eq_ignore_ascii_case(key.trim());
            if is(id_key) {
                next.id = non_blank(value);
            }
            if options.item.target.as_deref().is_some_and(is) {
                next.target = non_blank(value);
            }
            continue;
        }
        let cells: Vec<_> = line.split('\t').map(str::trim_ascii).collect();
        let [id, form, lemma, tag, own_tag, _, head, relation, _, _] = cells[..] else {
            let cause = format!("expected 10 cells between tabs, found {}", cells.len());
            return Err(Fault::at(line, cause));
        };
        // Ranges and empty nodes are not part of the basic tree.
        if id.split_once(['-', '.']).is_some_and(|it| it.0.parse::<u32>().is_ok()) {
            continue;
        }
        if id == "1" {
            sentences.push(std::mem::take(&mut next));
        }
        let sentence = sentences.last_mut().filter(|it| id.parse() == Ok(it.words.len() + 1));
        let out_of_turn =
            || Fault::at(line, format!("the word number {} is out of turn", quote(id)));
        let sentence = sentence.ok_or_else(out_of_turn)?;
        let Ok(head) = head.parse::<usize>() else {
            return Err(Fault::at(
                line,
                format!("the head {} is not a word's number", quote(head)),
            ));
        };
        let lemma = if lemma == "_" { form } else { lemma };
        let tag = if tag == "_" { own_tag } else { tag };
        sentence.words.push(Word { form, lemma, tag, relation, head: head.checked_sub(1) });
    }
    Ok(sentences)
}

#[derive(Default)]
struct Encodings {
    relations: Trees,
    lexical: Trees,
    lemmas: Trees,
}

enum Step {
    Enter,
    /// Between a word's left and right dependents.
    Pass,
    Leave,
}

impl Encodings {
    fn add(&mut self, words: &[Word<'_>]) -> Parsed<()> {
        let children = Children::new(&words.iter().map(|word| word.head).collect::<Vec<_>>())?;
        let labels = |word: &Word<'_>| {
            let lemma = word.lemma.to_lowercase();
            [("LEX##", &*lemma), ("POS##", word.tag), ("SYNT##", word.relation)]
                .map(|it| [it.0, it.1].concat())
        };
        let labels: Vec<_> = words.iter().map(labels).collect();
        let mut work = vec![(Step::Enter, children.root)];
        while let Some((step, word)) = work.pop() {
            let [lemma, tag, relation] = &labels[word];
            match step {
                Step::Enter => {
                    self.relations.open(relation)?;
                    self.lexical.open(lemma)?;
                    self.lemmas.open(lemma)?;
                    let all = children.of(word);
                    let (left, right) = all.split_at(all.partition_point(|&child| child < word));
                    work.push((Step::Leave, word));
                    work.extend(right.iter().rev().map(|&child| (Step::Enter, child)));
                    work.push((Step::Pass, word));
                    work.extend(left.iter().rev().map(|&child| (Step::Enter, child)));
                }
                Step::Pass => {
                    self.relations.open(tag)?;
                    self.relations.leaf(lemma)?;
                    self.relations.shape.close()?;
                }
                Step::Leave => {
                    self.lexical.leaf(tag)?;
                    self.lexical.leaf(relation)?;
                    for trees in [&mut self.relations, &mut self.lexical, &mut self.lemmas] {
                        trees.shape.close()?;
                    }
                }
            }
        }
        Ok(())
    }
}
