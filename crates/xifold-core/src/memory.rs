use std::fmt;
use std::ops::Add;
use std::sync::OnceLock;

/// An amount of memory. Sums saturate, so an absurd estimate stays absurd.
///
/// ```
/// use xifold_core::Bytes;
///
/// assert_eq!(Bytes::of::<f64>(20_000.0 * 20_000.0).to_string(), "3.2 GB");
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

impl Bytes {
    /// The size of `count` values of `T`. The count is a float so that products cannot overflow.
    pub fn of<T>(count: f64) -> Self {
        Self((count * size_of::<T>() as f64) as u64)
    }
}

impl Add for Bytes {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 7] = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
        let power = self.0.checked_ilog(1000).unwrap_or(0);
        let value = self.0 as f64 / 1000f64.powi(power as i32);
        let decimals = usize::from(power > 0 && value < 100.0);
        write!(f, "{value:.decimals$} {}", UNITS[power as usize])
    }
}

/// 80% of the memory that was available at the first call, within a container's limit and `ulimit`'s.
pub(crate) fn default_budget() -> Bytes {
    static BUDGET: OnceLock<Bytes> = OnceLock::new();
    *BUDGET.get_or_init(|| {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        // A container's "free" figure counts reclaimable page cache as used, so start from its limit.
        let container = system.cgroup_limits().map(|it| it.total_memory.saturating_sub(it.rss));
        // Platforms that cannot tell report zero.
        let host = Some(system.available_memory()).filter(|&bytes| bytes > 0);
        let limits = std::fs::read_to_string("/proc/self/limits").unwrap_or_default();
        let all = host.into_iter().chain(container).chain(address_space(&limits));
        Bytes(all.min().map_or(u64::MAX, |bytes| bytes / 5 * 4))
    })
}

/// What `ulimit -v` and `ulimit -d` leave for data, given Linux's table of a process's `limits`.
fn address_space(limits: &str) -> Option<u64> {
    let soft_limit = |line: &str| {
        let values =
            line.strip_prefix("Max address space").or(line.strip_prefix("Max data size"))?;
        values.split_whitespace().next()?.parse::<u64>().ok()
    };
    // These limits also count the room that growing arrays and the allocator hold but never touch.
    limits.lines().filter_map(soft_limit).min().map(|limit| limit / 2)
}
