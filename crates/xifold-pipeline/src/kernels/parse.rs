use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use xifold_kernels::{KernelError, KernelExt, LabelCounts};

use super::expression::{Expression, combinations};
use super::fitted::Arguments;
use super::info::{Build, KernelInfo, ParameterInfo};
use super::table::kernel_table;
use super::value::{Kind, Value, is_bare};

/// Bounds the recursion of everything that walks an expression.
const DEEPEST: usize = 32;
const MOST_CANDIDATES: usize = 10_000;

/// Other programs' names, and ours for the same thing.
const SYNONYMS: &[(&str, &str)] = &[
    ("rbf", "gaussian"),
    ("polynomial", "poly"),
    ("cosine", "normalize"),
    ("tanimoto", "jaccard"),
    ("subtree", "st"),
    ("subset_tree", "sst"),
    ("partial_tree", "ptk"),
    ("pt", "ptk"),
    ("gkm", "gapped"),
    ("ssk", "subsequence"),
    ("wd", "weighted_degree"),
    ("kmer", "spectrum"),
    ("ngram", "spectrum"),
];

/// What is wrong with an expression, and where. It prints the text with a mark under the fault.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct ExpressionError {
    text: String,
    span: Range<usize>,
    message: String,
}

impl ExpressionError {
    /// The cause, in one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The bytes of the text that are at fault.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }
}

impl fmt::Display for ExpressionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indent = " ".repeat(self.text[..self.span.start].chars().count());
        let marks = "^".repeat(self.text[self.span()].chars().count().max(1));
        let line = self.text.replace(char::is_whitespace, " ");
        write!(f, "{}\n  {line}\n  {indent}{marks}", self.message)
    }
}

impl FromStr for Expression {
    type Err = ExpressionError;

    fn from_str(text: &str) -> Result<Self> {
        let mut parser = Parser { text, at: 0 };
        let expression = parser.kernel(0, None)?;
        match parser.peek() {
            None => Ok(expression),
            Some('+') => Err(parser.unexpected("the end; kernels are added with sum(K,K)")),
            Some('*') => {
                Err(parser.unexpected("the end; kernels are multiplied with product(K,K)"))
            }
            Some(_) => Err(parser.unexpected("the end")),
        }
    }
}

type Result<T> = std::result::Result<T, ExpressionError>;

struct Word {
    text: String,
    quoted: bool,
    span: Range<usize>,
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl Parser<'_> {
    fn error(&self, span: Range<usize>, message: String) -> ExpressionError {
        ExpressionError { text: self.text.to_owned(), span, message }
    }

    fn unexpected(&mut self, wanted: &str) -> ExpressionError {
        let length = self.peek().map_or(0, char::len_utf8);
        self.error(self.at..self.at + length, format!("expected {wanted}"))
    }

    fn peek(&mut self) -> Option<char> {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest.chars().next()
    }

    fn eat(&mut self, mark: char) -> bool {
        let found = self.peek() == Some(mark);
        self.at += usize::from(found);
        found
    }

    fn word(&mut self, wanted: &str) -> Result<Word> {
        let (first, start) = (self.peek(), self.at);
        let rest = &self.text[start..];
        if let Some(quote @ ('"' | '\'')) = first {
            let (mut text, mut letters) = (String::new(), rest[1..].chars());
            while let Some(letter) = letters.next() {
                if letter == quote {
                    self.at = self.text.len() - letters.as_str().len();
                    return Ok(Word { text, quoted: true, span: start..self.at });
                }
                text.extend(if letter == '\\' { letters.next() } else { Some(letter) });
            }
            return Err(self.error(start..start + 1, "this quote is never closed".into()));
        }
        self.at += rest.find(|letter| !is_bare(letter)).unwrap_or(rest.len());
        if self.at == start {
            return Err(self.unexpected(wanted));
        }
        Ok(Word { text: self.text[start..self.at].to_owned(), quoted: false, span: start..self.at })
    }

    /// Calls `entry` for each entry up to `close`, with commas between.
    fn entries(
        &mut self,
        close: char,
        mut entry: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        while !self.eat(close) {
            if self.peek().is_some() {
                entry(self)?;
            }
            if !self.eat(',') && self.peek() != Some(close) {
                return Err(self.unexpected(&format!("\",\" or \"{close}\"")));
            }
        }
        Ok(())
    }

    fn kernel(&mut self, depth: usize, outer: Option<&KernelInfo>) -> Result<Expression> {
        let name = self.word("a kernel")?;
        if depth == DEEPEST {
            return Err(self.error(name.span, format!("kernels nest at most {DEEPEST} deep")));
        }
        let Some(info) =
            kernel_table().iter().find(|info| info.name.eq_ignore_ascii_case(&name.text))
        else {
            let names = kernel_table().iter().map(|info| (info.name, info.name));
            let hint = match closest(&name.text, names.chain(SYNONYMS.iter().copied())) {
                _ if name.text.contains(['+', '*']) => {
                    "combine kernels with sum(K,K) or product(K,K)".into()
                }
                Some(name) => format!("did you mean {name}?"),
                None => "`xifold kernels` lists them all".into(),
            };
            return Err(
                self.error(name.span, format!("there is no kernel {:?}; {hint}", name.text))
            );
        };
        if let Some(message) = misplaced(info, outer) {
            return Err(self.error(name.span, message));
        }
        let mut expression = Expression {
            info,
            values: vec![Vec::new(); info.parameters.len()],
            kernels: Vec::new(),
        };
        let mut spans = vec![None; info.parameters.len()];
        if self.eat('(') {
            self.entries(')', |parser| {
                let at = parser.parameter(info, &spans)?;
                let (parameter, start) = (&info.parameters[at], parser.at);
                match parameter.kind {
                    Kind::Kernel | Kind::Kernels => {
                        expression.kernels.push(parser.kernel(depth + 1, Some(info))?)
                    }
                    _ => expression.values[at] = parser.values(parameter)?,
                }
                spans[at] = Some(start..parser.at);
                Ok(())
            })?;
        }
        for ((parameter, values), span) in
            info.parameters.iter().zip(&mut expression.values).zip(&spans)
        {
            if span.is_none() && parameter.default.is_none() {
                let wanted = match info.build {
                    Build::OverModels(..) => "a model such as hmm".to_owned(),
                    _ => parameter.kind.to_string(),
                };
                let message = format!("{} needs {wanted}, as in {}", info.name, info.signature());
                return Err(self.error(name.span, message));
            }
            if values.is_empty() {
                let default =
                    parameter.default.and_then(|text| parameter.kind.read(text, false).ok());
                values.push(
                    default.filter(|_| parameter.default != Some("auto")).unwrap_or(Value::Auto),
                );
            }
        }
        self.check(&expression, &spans, name.span)?;
        Ok(expression)
    }

    /// Reads `name=` if it comes next, and returns the place of the parameter that follows.
    fn parameter(&mut self, info: &KernelInfo, given: &[Option<Range<usize>>]) -> Result<usize> {
        let is_open =
            |&at: &usize| given[at].is_none() || info.parameters[at].kind == Kind::Kernels;
        let mut ahead = *self;
        let name = ahead.word("").ok().filter(|_| ahead.eat('='));
        let Some(name) = name else {
            let extra = format!("\")\": the form is {}", info.signature());
            self.peek();
            return (0..given.len()).find(is_open).ok_or_else(|| self.unexpected(&extra));
        };
        *self = ahead;
        self.peek();
        let message = match info.parameters.iter().position(|it| it.name == name.text) {
            Some(at) if is_open(&at) => return Ok(at),
            Some(_) => format!("{} is given twice", name.text),
            None => {
                let hint = match closest(
                    &name.text,
                    info.parameters.iter().map(|it| (it.name, it.name)),
                ) {
                    Some(name) => format!("did you mean {name}?"),
                    None => format!("the form is {}", info.signature()),
                };
                format!("{} has no parameter {:?}; {hint}", info.name, name.text)
            }
        };
        Err(self.error(name.span, message))
    }

    fn values(&mut self, parameter: &ParameterInfo) -> Result<Vec<Value>> {
        let (start, mut values) = (self.at, Vec::new());
        if !self.eat('[') {
            return Ok(vec![self.value(parameter)?]);
        }
        self.entries(']', |parser| parser.value(parameter).map(|value| values.push(value)))?;
        if values.is_empty() {
            return Err(self.error(start..self.at, "a list needs at least one value".into()));
        }
        Ok(values)
    }

    fn value(&mut self, parameter: &ParameterInfo) -> Result<Value> {
        if parameter.kind == Kind::Alphabet && self.eat('{') {
            let mut words = Vec::new();
            self.entries('}', |parser| parser.word("a symbol").map(|word| words.push(word.text)))?;
            return Ok(Value::Symbols(words));
        }
        let word = self.word(&parameter.kind.to_string())?;
        let unbounded = parameter.kind == Kind::Count && word.text == "inf";
        if parameter.default == Some("auto") && !word.quoted && (word.text == "auto" || unbounded) {
            return Ok(Value::Auto);
        }
        parameter.kind.read(&word.text, word.quoted).map_err(|wanted| {
            let message = format!(
                "{} must be {wanted}, not {:?} ({})",
                parameter.name, word.text, parameter.help
            );
            self.error(word.span, message)
        })
    }

    /// The kernels' constructors know the ranges, so every listed value is tried on them.
    fn check(
        &self,
        expression: &Expression,
        spans: &[Option<Range<usize>>],
        name: Range<usize>,
    ) -> Result<()> {
        if expression.count() > MOST_CANDIDATES {
            return Err(self
                .error(name, format!("the lists make more than {MOST_CANDIDATES} combinations")));
        }
        let info = expression.info;
        for values in combinations(&expression.values) {
            let kernels = vec![LabelCounts.shared(); expression.kernels.len()];
            let Err(error) = (Arguments { info, values, kernels }).check() else { continue };
            let span = match &error {
                KernelError::Parameter { name, .. } => info
                    .parameters
                    .iter()
                    .position(|it| it.name == *name)
                    .and_then(|at| spans[at].clone()),
                _ => None,
            };
            return Err(self.error(span.unwrap_or(name), error.to_string()));
        }
        Ok(())
    }
}

/// The meaning of the known word that `word` is most likely a slip for.
fn closest<'a>(word: &str, known: impl Iterator<Item = (&'a str, &'a str)>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let distance = |other: &str| match strsim::damerau_levenshtein(&word, &other.to_lowercase()) {
        0 => Some(0),
        _ if word.len() >= 3 && other.starts_with(&word) => Some(1),
        edits => (edits <= other.len().div_ceil(3) && edits < word.len()).then_some(edits),
    };
    known
        .filter_map(|(other, meaning)| Some((distance(other)?, meaning)))
        .min_by_key(|it| it.0)
        .map(|it| it.1)
}

/// Why `info` cannot be an argument of `outer`, or stand alone: models and kernels do not mix.
fn misplaced(info: &KernelInfo, outer: Option<&KernelInfo>) -> Option<String> {
    let (name, is_model) = (info.name, matches!(info.build, Build::Models(_)));
    match outer.filter(|outer| matches!(outer.build, Build::OverModels(..))) {
        None => is_model.then(|| format!("{name} is a model, not a kernel; try fisher({name})")),
        Some(outer) if outer.name == "hmm_joint" && name != "hmm" => {
            Some(format!("hmm_joint takes hmm, not {name}"))
        }
        Some(outer) => (!is_model)
            .then(|| format!("{} takes hmm, top_down or bottom_up, not {name}", outer.name)),
    }
}
