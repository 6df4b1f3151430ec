/// Turns the scores of one-against-one machines into a class.
///
/// Each machine votes for the lower of its two classes if its score is above 0. The most votes win,
/// and among equals the greatest sum of scores.
///
/// ```
/// use xifold_learn::Voting;
///
/// let voting = Voting::new(3);
/// assert_eq!(voting.pairs().collect::<Vec<_>>(), [(0, 1), (0, 2), (1, 2)]);
/// assert_eq!(voting.decide(&[-1.0, 0.5, 2.0]), (1, 1.0));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Voting {
    classes: usize,
}

impl Voting {
    /// For classes numbered from 0. Panics if there are fewer than two.
    pub fn new(classes: usize) -> Self {
        assert!(classes >= 2, "a vote needs two classes");
        Self { classes }
    }

    /// The number of machines.
    pub fn machines(self) -> usize {
        self.classes * (self.classes - 1) / 2
    }

    /// Each machine's classes, in the order of the scores.
    pub fn pairs(self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.classes).flat_map(move |low| (low + 1..self.classes).map(move |high| (low, high)))
    }

    /// The machine between two different classes, and the sign that turns its score into a margin
    /// of `class` over `other`.
    pub fn machine(self, class: usize, other: usize) -> (usize, f64) {
        let (low, high) = (class.min(other), class.max(other));
        let index = low * (2 * self.classes - low - 1) / 2 + high - low - 1;
        (index, if class < other { 1.0 } else { -1.0 })
    }

    /// A standing per class, given a score per machine: its votes, and less than a third of a vote
    /// more or less by the sum of its scores. The winner stands highest.
    pub fn standings(self, scores: &[f64]) -> impl Iterator<Item = f64> + use<> {
        let standing =
            |(votes, sum): (u32, f64)| f64::from(votes) + sum / (3.0 * (sum.abs() + 1.0));
        self.tally(scores).into_iter().map(standing)
    }

    fn tally(self, scores: &[f64]) -> Vec<(u32, f64)> {
        let mut tally = vec![(0, 0.0); self.classes];
        let mut rest = scores;
        for low in 0..self.classes {
            let (own, higher) = tally[low..].split_first_mut().expect("the class is in range");
            for (other, &score) in higher.iter_mut().zip(rest) {
                *own = (own.0 + u32::from(score > 0.0), own.1 + score);
                *other = (other.0 + u32::from(score <= 0.0), other.1 - score);
            }
            rest = &rest[higher.len()..];
        }
        tally
    }

    /// The winner and the runner-up, given a score per machine.
    pub fn leaders(self, scores: &[f64]) -> (usize, usize) {
        let tally = self.tally(scores);
        let better = |best: usize, next: usize| if tally[next] > tally[best] { next } else { best };
        let winner = (0..self.classes).fold(0, better);
        let others = (0..self.classes).filter(|&class| class != winner);
        (winner, others.fold(usize::from(winner == 0), better))
    }

    /// The winner, and its margin over the runner-up.
    pub fn decide(self, scores: &[f64]) -> (usize, f64) {
        let (winner, second) = self.leaders(scores);
        let (machine, sign) = self.machine(winner, second);
        (winner, sign * scores[machine])
    }
}
