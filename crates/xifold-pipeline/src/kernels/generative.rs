//! Hidden Markov models as arguments of kernels, and topographic maps.

use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xifold_core::Control;
use xifold_generative::{
    ActivationMask, Counting, Covariance, Em, Fisher, HiddenStates, Kind, Map, Model, Settings,
};
use xifold_kernels::{Batch, Kernel, KernelError, KernelExt};
use xifold_structures::Dataset;

use super::fitted::{Arguments, State, mismatched};
use crate::learning::items_by_class;

type Result<T> = std::result::Result<T, KernelError>;

/// What EM learned, and whether every run met its tolerance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Learned<T> {
    pub(super) value: T,
    pub(super) converged: bool,
}

pub(super) type Models = Vec<Arc<Model>>;

fn em(arguments: &Arguments) -> Em {
    let (restarts, seed) = (arguments.count("restarts"), arguments.count("seed") as u64);
    Em { restarts, seed, smoothing: arguments.number("smoothing"), ..Em::default() }
}

fn settings(arguments: &Arguments) -> Settings {
    let kinds = [Kind::Chain, Kind::TopDown, Kind::BottomUp];
    let kind = kinds.into_iter().find(|kind| kind.name() == arguments.info.name);
    Settings {
        kind: kind.expect("a model of the table"),
        states: arguments.count("states"),
        covariance: match arguments.word("covariance") {
            "full" => Covariance::Full,
            _ => Covariance::Diagonal,
        },
        em: em(arguments),
    }
}

pub(super) fn check_models(arguments: &Arguments) -> Result<()> {
    Ok(settings(arguments).check()?)
}

pub(super) fn learn_models(
    arguments: &Arguments,
    data: &Dataset,
    control: &Control,
) -> Result<State> {
    let (settings, batch) = (settings(arguments), Batch::new(data, control));
    let all = batch.structures()?;
    let mut classes = if arguments.flag("per_class") { items_by_class(data) } else { Vec::new() };
    classes.retain(|items| items.iter().any(|&item| !all.nodes(item).is_empty()));
    let fits = if classes.len() < 2 {
        vec![settings.fit(all, control)?]
    } else {
        let stage = control.stage("fitting a model to each class", classes.len());
        let fit = |items: &Vec<usize>| {
            let fit = settings.fit(&all.select(items)?, &control.silent())?;
            stage.advance(1)?;
            Ok(fit)
        };
        classes.par_iter().with_max_len(1).map(fit).collect::<Result<_>>()?
    };
    Ok(State::Models(Learned {
        converged: fits.iter().all(|fit| fit.1.converged),
        value: fits.into_iter().map(|fit| Arc::new(fit.0)).collect(),
    }))
}

/// The models of the inner expressions, whose `states` these are.
pub(super) fn models(states: &[State]) -> Result<Models> {
    let of_state = |state: &State| match state {
        State::Models(learned) => Ok(learned.value.clone()),
        _ => Err(mismatched()),
    };
    Ok(states.iter().map(of_state).collect::<Result<Vec<_>>>()?.concat())
}

pub(super) fn fisher(arguments: &Arguments, models: Models) -> Result<Arc<dyn Kernel>> {
    Ok(Fisher::new(models, arguments.number("power"))?.shared())
}

pub(super) fn hidden_states(arguments: &Arguments, models: Models) -> Result<Arc<dyn Kernel>> {
    let counting = match arguments.word("counts") {
        "viterbi" => Counting::Viterbi,
        _ => Counting::Expected,
    };
    Ok(HiddenStates::new(models, counting)?.shared())
}

pub(super) fn check_mask(arguments: &Arguments) -> Result<()> {
    Map::check(arguments.count("grid"))?;
    em(arguments).check()?;
    ActivationMask::check(arguments.number("epsilon"), arguments.number("power"))
}

pub(super) fn learn_map(arguments: &Arguments, data: &Dataset, control: &Control) -> Result<State> {
    let (grid, batch) = (arguments.count("grid"), Batch::new(data, control));
    let (map, report) = Map::fit(grid, &em(arguments), batch.structures()?, control)?;
    Ok(State::Map(Learned { value: Arc::new(map), converged: report.converged }))
}

pub(super) fn mask(arguments: &Arguments, state: &State) -> Result<Arc<dyn Kernel>> {
    let State::Map(map) = state else { return Err(mismatched()) };
    let (epsilon, power) = (arguments.number("epsilon"), arguments.number("power"));
    Ok(ActivationMask::new(Arc::clone(&map.value), epsilon, power)?.shared())
}
