use std::fmt;

use xifold_core::Control;
use xifold_kernels::{Gram, KernelError};

use super::fitted::Arguments;
use super::info::{Build, KernelInfo, Learn};
use super::value::{Kind, Value};

/// A kernel as users type it, with every default filled in. Its text parses back to itself.
///
/// A parameter may hold a list, and the expression then stands for several
/// [`candidates`](Self::candidates). [`fit`](Self::fit) turns one of them into a kernel.
///
/// ```
/// use xifold_pipeline::Expression;
///
/// let search: Expression = "normalize(sst(lambda=[0.1, 0.4]))".parse()?;
/// assert_eq!(search.candidates()[1].to_string(), "normalize(sst(lambda=0.4,leaves=true))");
///
/// let error = "normalize(sst(lamda=1))".parse::<Expression>().unwrap_err();
/// assert_eq!(error.message(), "sst has no parameter \"lamda\"; did you mean lambda?");
/// # Ok::<(), xifold_pipeline::ExpressionError>(())
/// ```
#[derive(Clone)]
pub struct Expression {
    pub(super) info: &'static KernelInfo,
    /// The choices for each parameter. One that takes kernels has just `Auto`.
    pub(super) values: Vec<Vec<Value>>,
    pub(super) kernels: Vec<Self>,
}

/// Every way to take one entry from each list, the last list changing fastest.
pub(super) fn combinations<T: Clone>(lists: &[Vec<T>]) -> Vec<Vec<T>> {
    lists.iter().fold(vec![Vec::new()], |prefixes, list| {
        let longer = |prefix: &Vec<T>, last: &T| prefix.iter().chain([last]).cloned().collect();
        prefixes
            .iter()
            .flat_map(|prefix| list.iter().map(move |last| longer(prefix, last)))
            .collect()
    })
}

impl Expression {
    /// The number of [`candidates`](Self::candidates).
    pub fn count(&self) -> usize {
        let inner = self.kernels.iter().map(Self::count);
        self.values.iter().map(Vec::len).chain(inner).fold(1, usize::saturating_mul)
    }

    /// An expression without lists for each combination of listed values. Those with the same
    /// [`core`](Self::core) come together.
    pub fn candidates(&self) -> Vec<Self> {
        let inner: Vec<_> = self.kernels.iter().map(Self::candidates).collect();
        let mut all = Vec::new();
        for kernels in combinations(&inner) {
            for values in combinations(&self.values) {
                let values = values.into_iter().map(|value| vec![value]).collect();
                all.push(Self { info: self.info, values, kernels: kernels.clone() });
            }
        }
        all
    }

    /// Whether fitting learns anything from the data. If not, the kernel's values are the same in
    /// every fold of a cross-validation.
    pub fn is_learned(&self) -> bool {
        self.learns() || self.kernels.iter().any(Self::is_learned)
    }

    /// The fields that `field(…)` names anywhere in the expression, in order.
    pub(crate) fn fields(&self) -> Vec<&str> {
        let own = self.values.iter().flatten().filter_map(|value| match value {
            Value::Word(name) if self.info.name == "field" => Some(name.as_str()),
            _ => None,
        });
        own.chain(self.kernels.iter().flat_map(Self::fields)).collect()
    }

    /// Whether every kernel on structures stands inside a `field(…)`.
    pub(crate) fn names_its_fields(&self) -> bool {
        let inner = !self.kernels.is_empty() && self.kernels.iter().all(Self::names_its_fields);
        self.info.name == "field" || inner
    }

    /// The same with every unbounded `sst` cut at `max_size`, if there is one.
    pub(crate) fn with_small_fragments(&self, max_size: usize) -> Option<Self> {
        let mut cut = self.clone();
        for inner in &mut cut.kernels {
            *inner = inner.with_small_fragments(max_size).unwrap_or_else(|| inner.clone());
        }
        if self.info.name == "sst" {
            let values = cut.values[self.info.position("max_size")].iter_mut();
            values.filter(|it| **it == Value::Auto).for_each(|it| *it = Value::Count(max_size));
        }
        (cut != *self).then_some(cut)
    }

    /// Whether anything outside the [`core`](Self::core) is learned.
    pub(crate) fn learns_from_values(&self) -> bool {
        matches!(self.info.build, Build::Transform(_))
            && (self.learns() || self.kernels[0].learns_from_values())
    }

    pub(super) fn learns(&self) -> bool {
        match self.info.learn {
            Some(Learn::Parameter(name, _) | Learn::FromValues(name, _)) => {
                let is_open = |value: &Value| matches!(value, Value::Auto | Value::Count(_));
                self.values[self.info.position(name)].iter().any(is_open)
            }
            other => other.is_some(),
        }
    }

    /// What is left without the outer `normalize`, `scale`, `poly`, `exp` and `gaussian`: the part
    /// whose values a search should compute once and [store](Gram::store).
    pub fn core(&self) -> &Self {
        match self.info.build {
            Build::Transform(_) => self.kernels[0].core(),
            _ => self,
        }
    }

    /// This kernel's values from those of its [`core`](Self::core). What the outer functions learn,
    /// they learn from the columns of `core`, so [select](Gram::select) a fold first.
    pub fn over_core(&self, core: &Gram, control: &Control) -> Result<Gram, KernelError> {
        let Build::Transform(transform) = self.info.build else { return Ok(core.clone()) };
        let inner = self.kernels[0].over_core(core, control)?;
        let mut arguments = Arguments::of(self)?;
        if let (Some(Learn::FromValues(name, learn)), true) = (self.info.learn, self.learns()) {
            arguments.set(name, learn(&inner, control)?);
        }
        inner.transform(transform(&arguments)?)
    }
}

impl KernelInfo {
    pub(super) fn position(&self, parameter: &str) -> usize {
        self.parameters
            .iter()
            .position(|it| it.name == parameter)
            .expect("a parameter of the table")
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        for (parameter, values) in self.info.parameters.iter().zip(&self.values) {
            let spelled = values.iter().map(Value::to_string).collect::<Vec<_>>().join(",");
            let spelled = if values.len() > 1 { format!("[{spelled}]") } else { spelled };
            match (parameter.kind, &values[..]) {
                (Kind::Kernel | Kind::Kernels, _) => {
                    parts.extend(self.kernels.iter().map(Self::to_string))
                }
                (_, [Value::Auto]) => {}
                _ if parameter.default.is_none() => parts.push(spelled),
                _ => parts.push(format!("{}={spelled}", parameter.name)),
            }
        }
        f.write_str(self.info.name)?;
        if parts.is_empty() { Ok(()) } else { write!(f, "({})", parts.join(",")) }
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.info.name == other.info.name
            && self.values == other.values
            && self.kernels == other.kernels
    }
}
