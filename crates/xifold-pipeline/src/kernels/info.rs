//! What an entry of the [table of kernels](super::table) says.

use std::sync::Arc;

use xifold_core::Control;
use xifold_kernels::{Gram, Kernel, KernelError, Transform};
use xifold_structures::Dataset;

use super::fitted::{Arguments, State};
use super::generative::Models;
use super::value::{Kind, Value};

type Result<T> = std::result::Result<T, KernelError>;
type FromData<T> = fn(&Arguments, &Dataset, &Control) -> Result<T>;

/// A kernel that expressions can name.
#[derive(Debug)]
pub struct KernelInfo {
    /// Its name.
    pub name: &'static str,
    /// What it works on, as a plural noun.
    pub on: &'static str,
    /// What it counts or computes, in a line.
    pub summary: &'static str,
    /// Its parameters, in the order that they are taken without names.
    pub parameters: &'static [ParameterInfo],
    pub(super) build: Build,
    pub(super) learn: Option<Learn>,
    /// The data that its inner kernels learn from, where that is not its own.
    pub(super) inner_data: Option<FromData<Dataset>>,
}

/// A parameter of a kernel.
#[derive(Debug)]
pub struct ParameterInfo {
    /// Its name.
    pub name: &'static str,
    /// Its default as it would be typed, unless it must be given. `auto` is explained in `help`.
    pub default: Option<&'static str>,
    /// Its meaning and range.
    pub help: &'static str,
    pub(super) kind: Kind,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Build {
    Kernel(fn(&Arguments) -> Result<Arc<dyn Kernel>>),
    /// A function of the inner kernel's values, which a search can apply to a stored matrix.
    Transform(fn(&Arguments) -> Result<Transform>),
    /// A check of the parameters alone, and the kernel from what [`Learn::State`] returned.
    State(fn(&Arguments) -> Result<()>, fn(&Arguments, &State) -> Result<Arc<dyn Kernel>>),
    /// No kernel, but hidden Markov models for the kernel around it. This checks the parameters.
    Models(fn(&Arguments) -> Result<()>),
    /// A check of the parameters alone, and the kernel from the models that are its arguments.
    OverModels(fn(&Arguments) -> Result<()>, fn(&Arguments, Models) -> Result<Arc<dyn Kernel>>),
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Learn {
    /// The named parameter, if it is left out or is only a size, follows from the data.
    Parameter(&'static str, FromData<Value>),
    /// The named parameter, if it is left out, follows from the inner kernel's values.
    FromValues(&'static str, fn(&Gram, &Control) -> Result<Value>),
    /// A model is fitted to the data and its targets, and stored.
    State(FromData<State>),
}

impl KernelInfo {
    /// The name with every default, such as `sst(lambda=0.4,leaves=true)`.
    pub fn signature(&self) -> String {
        let spell = |parameter: &ParameterInfo| match (parameter.kind, parameter.default) {
            (Kind::Kernels, _) => format!("{},...", parameter.name),
            (Kind::Kernel, Some(_)) => format!("[{}]", parameter.name),
            (_, Some(default)) => format!("{}={default}", parameter.name),
            (_, None) => parameter.name.to_owned(),
        };
        match self.parameters {
            [] => self.name.to_owned(),
            all => {
                format!("{}({})", self.name, all.iter().map(spell).collect::<Vec<_>>().join(","))
            }
        }
    }

    pub(super) const fn learning(self, learn: Learn) -> Self {
        Self { learn: Some(learn), ..self }
    }

    pub(super) const fn passing(self, data: FromData<Dataset>) -> Self {
        Self { inner_data: Some(data), ..self }
    }
}
