//! A search's units, dealt out to the ranks.
//!
//! The cost of a unit is heavy-tailed, so each round gives every rank many small deals in turn.
//! All ranks work through theirs side by side, and then rank 0 collects the hits in order.

use super::link::Link;
use super::{AbortOnPanic, Ranks};
use crate::search::{Batch, Hit, Search, Searcher};
use crate::{Device, Error, Result};
use std::collections::VecDeque;
use std::fmt::Display;
use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

/// The deals that a rank gets in a round, if there are units enough.
const DEALS: u128 = 32;
/// The time for a round: long beside one unit, and short for someone who waits.
const ROUND_TIME: Duration = Duration::from_millis(1500);
/// The hits that a rank holds back before it waits for its turn.
const HELD_HITS: usize = 1 << 20;

impl Ranks {
    /// Runs a search on all ranks. On rank 0, `consume` gets the batches of
    /// [`Searcher::stream`], in order, until it breaks. All start where rank 0's search does, so
    /// only that rank need [`resume`](Search::resume) it. Collective.
    ///
    /// # Errors
    /// Those of the devices and of `consume`: see [`together`](Self::together).
    pub fn search<E: Display + From<Error>>(
        &self,
        device: &Device,
        search: &Search,
        mut consume: impl FnMut(Batch) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        let position = self.broadcast(0, split(search.position(0)).into());
        let search = &self.together(|| search.clone().resume(join([position[0], position[1]])))?;
        let mut searcher = self.together(|| Searcher::new(device, search))?;
        let Some(link) = self.link.as_ref().filter(|_| self.count > 1) else {
            for batch in searcher.stream(0..search.units())? {
                if consume(batch?)?.is_break() {
                    break;
                }
            }
            return Ok(());
        };

        let _guard = AbortOnPanic(self);
        let (mut start, mut per_rank, ranks) = (0, 1, self.count as u128);
        while start < search.units() {
            let end = search.units().min(start + per_rank * ranks);
            let length = (end - start).div_ceil(DEALS * ranks);
            let deals = (0..(end - start).div_ceil(length))
                .map(|deal| start + deal * length..end.min(start + (deal + 1) * length));
            let (began, mut round) =
                (Instant::now(), Round::new(self, link, deals.collect(), &mut consume));
            round.play(&mut searcher);
            let flow = self.together(|| round.outcome)?;
            let pace = ROUND_TIME
                .div_duration_f64(began.elapsed())
                .min(HELD_HITS as f64 / (2 * round.found + 1) as f64);
            let wish =
                if flow.is_break() { 0 } else { ((per_rank as f64 * pace.min(8.0)) as u64).max(1) };
            match self.concatenate([wish]).into_iter().min() {
                Some(least @ 1..) => (start, per_rank) = (end, least.into()),
                _ => break,
            }
        }
        Ok(())
    }
}

/// What a rank has to tell of a deal.
enum News {
    Batch(Batch),
    Done,
    /// The deal is incomplete, so nothing after it counts.
    Failed,
}

struct Round<'a, F, E> {
    ranks: &'a Ranks,
    link: &'a Link,
    /// Deal `d` goes to rank `d % count`.
    deals: Vec<Range<u128>>,
    consume: &'a mut F,
    /// This rank's news that have not been passed on, and their hits.
    held: VecDeque<News>,
    held_hits: usize,
    found: usize,
    /// On rank 0, the first deal that is not yet collected, and whether its batches still count.
    collected: usize,
    is_wanted: bool,
    outcome: Result<ControlFlow<()>, E>,
}

impl<'a, E: From<Error>, F: FnMut(Batch) -> Result<ControlFlow<()>, E>> Round<'a, F, E> {
    fn new(ranks: &'a Ranks, link: &'a Link, deals: Vec<Range<u128>>, consume: &'a mut F) -> Self {
        let (held, outcome) = (VecDeque::new(), Ok(ControlFlow::Continue(())));
        Self {
            ranks,
            link,
            deals,
            consume,
            held,
            held_hits: 0,
            found: 0,
            collected: 0,
            is_wanted: true,
            outcome,
        }
    }

    fn play(&mut self, searcher: &mut Searcher) {
        for deal in (self.ranks.rank..self.deals.len()).step_by(self.ranks.count) {
            let searched = self.is_wanted.then(|| self.search(searcher, deal));
            self.held.push_back(if matches!(searched, Some(Ok(()))) {
                News::Done
            } else {
                News::Failed
            });
            if let Some(Err(error)) = searched {
                (self.outcome, self.is_wanted) = (Err(error.into()), false);
            }
        }
        self.pass_on();
    }

    fn search(&mut self, searcher: &mut Searcher, deal: usize) -> Result<()> {
        for batch in searcher.stream(self.deals[deal].clone())? {
            let batch = batch?;
            (self.held_hits, self.found) =
                (self.held_hits + batch.hits.len(), self.found + batch.hits.len());
            self.held.push_back(News::Batch(batch));
            if self.held_hits > HELD_HITS {
                self.pass_on();
            }
        }
        Ok(())
    }

    /// Sends what is held to rank 0, which collects up to the first of its own that is still to come.
    fn pass_on(&mut self) {
        self.held_hits = 0;
        if self.ranks.rank > 0 {
            return self.held.drain(..).for_each(|news| self.link.send(0, news.into_words()));
        }
        while self.collected < self.deals.len() {
            let news = match self.collected % self.ranks.count {
                0 => self.held.pop_front(),
                rank => {
                    let mut words = Vec::new();
                    self.link.receive(rank, |piece| words.extend_from_slice(piece));
                    Some(News::from_words(&words))
                }
            };
            match news {
                None => return,
                Some(News::Batch(batch)) if self.is_wanted => {
                    self.outcome = (self.consume)(batch);
                    self.is_wanted = matches!(self.outcome, Ok(ControlFlow::Continue(())));
                }
                Some(News::Batch(_)) => {}
                Some(News::Done) => self.collected += 1,
                Some(News::Failed) => {
                    (self.collected, self.is_wanted) = (self.collected + 1, false)
                }
            }
        }
    }
}

/// A position as two words.
fn split(position: u128) -> [u64; 2] {
    [(position >> 64) as u64, position as u64]
}

fn join([high, low]: [u64; 2]) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

impl News {
    fn into_words(self) -> Vec<u64> {
        let words = |hit: &Hit| [hit.seed as u64, hit.x as u64, hit.z as u64, hit.score.into()];
        match self {
            Self::Batch(Batch { hits, end }) => {
                split(end).into_iter().chain(hits.iter().flat_map(words)).collect()
            }
            Self::Done => Vec::new(),
            Self::Failed => vec![0],
        }
    }

    fn from_words(words: &[u64]) -> Self {
        let hit = |&[seed, x, z, score]: &[u64; 4]| Hit {
            seed: seed as i64,
            x: x as i32,
            z: z as i32,
            score: score as u32,
        };
        match *words {
            [] => Self::Done,
            [_] => Self::Failed,
            [high, low, ref hits @ ..] => {
                let end = join([high, low]);
                Self::Batch(Batch { hits: hits.as_chunks().0.iter().map(hit).collect(), end })
            }
        }
    }
}
