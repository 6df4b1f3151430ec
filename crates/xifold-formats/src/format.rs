use std::ops::RangeInclusive;
use std::path::Path;

/// Defines an enum whose variants users type by name.
macro_rules! choices {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$about])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word that users type.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::UnknownName;

            fn from_str(given: &str) -> Result<Self, Self::Err> {
                let found = Self::ALL.iter().find(|it| it.name().eq_ignore_ascii_case(given));
                found.copied().ok_or_else(|| crate::UnknownName {
                    given: given.to_owned(),
                    choices: [$($text),*].join(", "),
                })
            }
        }
    };
}
pub(crate) use choices;

choices! {
    /// A way to store a dataset.
    ///
    /// ```
    /// use xifold_formats::Format;
    ///
    /// assert_eq!("piano-roll".parse(), Ok(Format::PianoRoll));
    /// assert_eq!(Format::from_path("reads.fq.gz"), Some(Format::Fasta));
    /// ```
    Format {
        /// Penn Treebank brackets, perhaps after `CLASS<TAB>`.
        Brackets = "brackets",
        /// The lines of SVM-light-TK, KeLP and LIBSVM.
        SvmlightTk = "svmlight-tk",
        /// `CLASS:LABEL(child …)`.
        Inex = "inex",
        /// Phylogenetic trees.
        Newick = "newick",
        /// Dependency parses.
        Conllu = "conllu",
        /// The tree of a document's elements.
        Xml = "xml",
        /// The tree of a web page's elements. Needs the cargo feature `html`.
        Html = "html",
        /// The syntax trees of source code. Needs the cargo feature `code`.
        Code = "code",
        /// FASTA and FASTQ.
        Fasta = "fasta",
        /// UCR/UEA time series.
        Ts = "ts",
        /// JSON lists of the MIDI notes that sound at each step.
        PianoRoll = "piano-roll",
        /// A NumPy array of items × steps × channels, or items × features.
        Npy = "npy",
        /// CSV or TSV.
        Table = "table",
        /// A folder or zip of graphs, as TU Dortmund publishes them.
        Tu = "tu",
        /// Molecules in MDL molfiles and SD files.
        Sdf = "sdf",
        /// Molecules as a SMILES per line.
        Smiles = "smiles",
        /// A whole file as one item.
        Text = "text",
        /// A JSON object per item, which holds any dataset.
        Jsonl = "jsonl",
    }
}

choices! {
    /// A programming language that [`Format::Code`] reads.
    Language {
        /// `.py`, `.pyi` and `.pyw`.
        Python = "python",
        /// `.rs`.
        Rust = "rust",
        /// `.js`, `.mjs`, `.cjs` and `.jsx`.
        JavaScript = "javascript",
        /// `.c` and `.h`.
        C = "c",
        /// `.java`.
        Java = "java",
    }
}

/// The name of the field that holds the trees of source code.
pub const CODE_FIELD: &str = "code";

impl Language {
    /// The language that a file's extension stands for.
    pub fn from_path(path: impl AsRef<Path>) -> Option<Self> {
        Some(match extension(path.as_ref())?.as_str() {
            "py" | "pyi" | "pyw" => Self::Python,
            "rs" => Self::Rust,
            "js" | "mjs" | "cjs" | "jsx" => Self::JavaScript,
            "c" | "h" => Self::C,
            "java" => Self::Java,
            _ => return None,
        })
    }
}

impl Format {
    /// The format that a file's extension stands for, whether or not `.gz` follows it.
    pub fn from_path(path: impl AsRef<Path>) -> Option<Self> {
        Some(match extension(path.as_ref())?.as_str() {
            "mrg" | "ptb" | "trees" | "brackets" => Self::Brackets,
            "klp" | "svm" | "libsvm" | "svmlight" => Self::SvmlightTk,
            "inex" => Self::Inex,
            "nwk" | "newick" => Self::Newick,
            "conllu" => Self::Conllu,
            "xml" => Self::Xml,
            "html" | "htm" => Self::Html,
            "fasta" | "fa" | "fna" | "faa" | "fas" | "fastq" | "fq" => Self::Fasta,
            "sdf" | "sd" | "mol" => Self::Sdf,
            "smi" | "smiles" | "ism" | "cxsmiles" => Self::Smiles,
            "ts" => Self::Ts,
            "json" => Self::PianoRoll,
            "npy" => Self::Npy,
            "csv" | "tsv" => Self::Table,
            "jsonl" | "ndjson" => Self::Jsonl,
            _ => return Language::from_path(path).map(|_| Self::Code),
        })
    }
}

/// The MIDI notes of a piano, which are the first features of a piano roll.
pub(crate) const PIANO_KEYS: RangeInclusive<u8> = 21..=108;

pub(crate) const NPY_MAGIC: &[u8] = b"\x93NUMPY";

pub(crate) fn is_gzip_name(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz"))
}

/// The extension in lower case, looking past `.gz`.
pub(crate) fn extension(path: &Path) -> Option<String> {
    let path = if is_gzip_name(path) { Path::new(path.file_stem()?) } else { path };
    Some(path.extension()?.to_str()?.to_ascii_lowercase())
}
