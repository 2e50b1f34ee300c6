//! Where a finished job's changes are now. For most jobs their folders tell, without the archive.

use super::Job;
use super::spec::Spec;
use crate::config::Access;
use crate::util::sort_by;
use crate::workspace::{Placed, Whereabouts};

impl Job {
    /// None if it has no changes and none come along, or if that cannot be learnt just now.
    pub fn whereabouts(&self, spec: &Spec) -> Option<Whereabouts> {
        let mut turns = if spec.isolate { self.isolated_turns(spec) } else { Vec::new() };
        turns.insert(turns.partition_point(|turn| turn.id > self.id), self.clone());
        let (mut placed, mut moved, mut may_have_moved) = (Vec::new(), Vec::new(), false);
        for turn in &turns {
            // An older release that applies a turn leaves no sign on those that come along.
            may_have_moved |= turn.may_have_been_moved();
            let files = || turn.result().ok()??.outcome.total_files;
            match if turn.id > self.id { Some(0) } else { files() } {
                Some(0) => {}
                Some(_) if !may_have_moved => {
                    placed.push((turn.id.to_string(), vec![Placed::at_first(spec.isolate)]))
                }
                None if turn.spec().is_ok_and(|spec| spec.access == Access::Read) => {}
                // Changes may also have been recorded after the result was written.
                _ => moved.push(turn.as_turn(spec.isolate, None)),
            }
        }
        if !moved.is_empty() {
            let places = self.project(spec).places(&moved)?;
            placed.extend(moved.into_iter().map(|turn| turn.owner).zip(places));
        }
        let mut whereabouts = Whereabouts::of(&self.id.to_string(), &placed)?;
        sort_by(&mut whereabouts.earlier, Clone::clone);
        Some(whereabouts)
    }
}
