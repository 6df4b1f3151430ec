use std::fmt;

/// The value of a parameter.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Value {
    /// Left out: learned from the data, or unbounded.
    Auto,
    Count(usize),
    Number(f64),
    Flag(bool),
    Word(String),
    Symbols(Vec<String>),
}

/// What a parameter takes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Kernel,
    /// One kernel or more.
    Kernels,
    Count,
    /// A count, or `inf`.
    Limit,
    Number,
    Flag,
    Name,
    Choice(&'static [&'static str]),
    /// Letters, a set of words in braces, or a size.
    Alphabet,
}

impl Kind {
    /// The value that `word` stands for, or what it should have been.
    pub(super) fn read(self, word: &str, quoted: bool) -> Result<Value, String> {
        let lower = word.to_lowercase();
        let count = word.parse().ok().map(Value::Count);
        let value = match self {
            Self::Kernel | Self::Kernels => None,
            Self::Count => count,
            Self::Limit => count.or((lower == "inf").then_some(Value::Word(lower))),
            Self::Number => word.parse().ok().filter(|it: &f64| it.is_finite()).map(Value::Number),
            Self::Flag => lower.parse().ok().map(Value::Flag),
            Self::Name => Some(Value::Word(word.to_owned())),
            Self::Choice(words) => words.contains(&&*lower).then_some(Value::Word(lower)),
            Self::Alphabet => count
                .filter(|_| !quoted)
                .or_else(|| Some(Value::Symbols(word.chars().map(String::from).collect()))),
        };
        value.ok_or_else(|| self.to_string())
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kernel => "a kernel",
            Self::Kernels => "one kernel or more",
            Self::Count => "a whole number that is not negative",
            Self::Limit => "a whole number or inf",
            Self::Number => "a number",
            Self::Flag => "true or false",
            Self::Name => "a name",
            Self::Choice(words) => return f.write_str(&words.join(" or ")),
            Self::Alphabet => "letters, {words,in,braces} or a size",
        })
    }
}

/// Whether `letter` may stand in a word without quotes.
pub(super) fn is_bare(letter: char) -> bool {
    !letter.is_whitespace() && !"()[]{},=\"'".contains(letter)
}

fn quote(word: &str) -> String {
    let plain =
        word.starts_with(char::is_alphabetic) && word.chars().all(is_bare) && word != "auto";
    if plain {
        word.to_owned()
    } else {
        format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\""))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Count(count) => count.fmt(f),
            Self::Number(number) if *number == 0.0 || (1e-5..1e9).contains(&number.abs()) => {
                number.fmt(f)
            }
            Self::Number(number) => write!(f, "{number:e}"),
            Self::Flag(flag) => flag.fmt(f),
            Self::Word(word) => f.write_str(&quote(word)),
            Self::Symbols(symbols) if symbols.iter().all(|it| it.chars().count() == 1) => {
                f.write_str(&quote(&symbols.concat()))
            }
            Self::Symbols(symbols) => {
                write!(
                    f,
                    "{{{}}}",
                    symbols.iter().map(|it| quote(it)).collect::<Vec<_>>().join(",")
                )
            }
        }
    }
}
