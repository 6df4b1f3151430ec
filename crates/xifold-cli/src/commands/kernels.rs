use anyhow::Result;
use serde_json::json;
use xifold_pipeline::{Expression, KernelInfo, kernel_table};

use crate::report::Report;
use crate::session::{Session, usage_error};

/// A longer signature takes a line of its own.
const WIDEST_SIGNATURE: usize = 48;

#[derive(clap::Args)]
pub(crate) struct Kernels {
    /// One kernel, to describe its parameters
    name: Option<String>,
}

impl Kernels {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let wanted = |info: &&KernelInfo| {
            self.name.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(info.name))
        };
        let kernels: Vec<_> = kernel_table().iter().filter(wanted).collect();
        let mut report = Report::default();
        match (&self.name, &kernels[..]) {
            (None, _) => {
                for (at, group) in kernels.chunk_by(|a, b| a.on == b.on).enumerate() {
                    if at > 0 {
                        report.line("", "");
                    }
                    report.line(&format!("On {}:", group[0].on), "");
                    for info in group {
                        let signature = format!("  {}", info.signature());
                        if signature.len() > WIDEST_SIGNATURE {
                            report.line(&signature, "").line(" ", info.summary);
                        } else {
                            report.line(&signature, info.summary);
                        }
                    }
                }
            }
            (_, [info]) => {
                report
                    .line("kernel", info.signature())
                    .line("on", info.on)
                    .line("computes", info.summary);
                for parameter in info.parameters {
                    report.line(parameter.name, parameter.help);
                }
            }
            (Some(name), _) => {
                name.parse::<Expression>().map_err(usage_error)?;
                return Err(usage_error("give a kernel's name alone"));
            }
        }
        let describe = |info: &&KernelInfo| {
            let parameters = info.parameters.iter();
            let parameters: Vec<_> = parameters
                .map(|it| json!({ "name": it.name, "default": it.default, "help": it.help }))
                .collect();
            json!({ "name": info.name, "on": info.on, "summary": info.summary, "parameters": parameters })
        };
        report.json("kernels", kernels.iter().map(describe).collect::<Vec<_>>()).print(session)
    }
}
