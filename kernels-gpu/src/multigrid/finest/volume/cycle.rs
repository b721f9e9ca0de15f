//! The finest level's steps in a cycle.

use super::Packed;
use super::star::{Four, Star};
use crate::block::{Strips, reduce_bytes, sum};
use crate::grid::Grid;
use crate::multigrid::finest::{four, one};
use crate::multigrid::krylov::Lane;
use crate::multigrid::{Cells, Openings, is_node, orphan, reciprocals};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Quad, Real, Shared, Thread, array, fma};
use crate::tuning::SUM_RUN;

/// The weights of the Jacobi steps in each half of a cycle: the reciprocal roots of the Chebyshev
/// polynomial of degree 3 on `[0.45, 2]`.
///
/// A periodic grid gets degree 4 on `[0.3, 2]`. An odd length leaves a layer of thin aggregates
/// inside it, which would cost up to three iterations more than at a closed side.
pub fn weights(grid: Grid) -> &'static [f32] {
    if grid.periodic == 0 {
        &[0.527_379, 0.816_327, 1.805_607]
    } else {
        &[0.516_716, 0.677_837, 1.212_534, 2.741_962]
    }
}

/// What all steps work on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Level<V> {
    /// The grid.
    pub grid: Grid,
    /// The batch.
    pub cells: Cells,
    /// The lanes' states.
    pub lanes: Const<Lane>,
    /// The cells to take.
    pub openings: Openings,
    /// The operators.
    pub stencil: Packed,
    /// Their `D⁻¹`.
    pub inverses: Const<f32>,
    /// Each cell's node on level 1, which lies within the cell's 2 × 2 × 2 cube.
    pub parents: Const<u32>,
    /// Nodes on level 1.
    pub coarse_nodes: usize,
    /// The right-hand side.
    pub r: Const<V>,
}

/// One running lane of a [`Level`].
#[derive(Clone, Copy)]
struct Task<V> {
    state: Lane,
    /// Where it starts in a vector.
    start: usize,
    /// Where it starts in a vector of level 1.
    coarse_start: usize,
    openings: Openings,
    stencil: Packed,
    inverses: Const<f32>,
    parents: Const<u32>,
    r: Const<V>,
}

impl<V: Real> Level<V> {
    #[inline(always)]
    fn task<const RUN: u32>(&self, block: impl Block, strips: Strips<RUN>) -> Option<Task<V>> {
        let (cells, lane) = (self.cells, strips.lane(block));
        let (state, operator) = (self.lanes.get(block, lane), cells.start(cells.operator(lane)));
        (state.stopped == 0).then_some(Task {
            state,
            start: cells.start(lane),
            coarse_start: cells.copy(lane) as usize * self.coarse_nodes,
            openings: self.openings.of(cells, lane),
            stencil: self.stencil.skip(operator),
            inverses: self.inverses.skip(operator),
            parents: self.parents.skip(operator),
            r: self.r.skip(cells.start(lane)),
        })
    }

    #[inline(always)]
    fn star(&self, index: u32) -> Star {
        Star::nth(self.grid, self.cells, index)
    }
}

/// One Jacobi step: `to = from + weight · D⁻¹ (r − A from)`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Relax<V> {
    /// The level.
    pub level: Level<V>,
    /// The old values. If null, they are those of the first step from zero, which is never stored.
    pub from: Const<V>,
    /// The new values.
    pub to: Mut<V>,
    /// One of [`weights`].
    pub weight: f32,
    /// The first of them.
    pub first_weight: f32,
}

impl<V: Real> Kernel for Relax<V> {
    fn launch(&self) -> Launch {
        self.level.cells.quads::<1>().launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        if self.from.is_null() { self.step::<true>(block) } else { self.step::<false>(block) }
    }
}

impl<V: Real> Relax<V> {
    #[inline(always)]
    fn step<const IS_SECOND: bool>(&self, block: impl Block) {
        let strips = self.level.cells.quads::<1>();
        let Some(task) = self.level.task(block, strips) else { return };
        strips.each(
            block,
            #[inline(always)]
            |thread, _, index| {
                if !task.openings.has(thread, 4 * index) {
                    return;
                }
                let star = self.level.star(index);
                let rows = star.rows(thread, task.stencil);
                let (r, u) = if IS_SECOND {
                    let r = star.gather(thread, task.r);
                    (
                        r.centre,
                        r.scaled(thread, self.first_weight, &star.gather(thread, task.inverses)),
                    )
                } else {
                    (star.load(thread, task.r), star.gather(thread, self.from.skip(task.start)))
                };
                let (defect, inverse) =
                    (rows.defect(thread, r, &u), reciprocals(thread, rows.diagonal(thread)));
                let new = thread.vector(
                    #[inline(always)]
                    |k| fma(inverse[k] * self.weight.into(), defect[k], u.centre[k]),
                );
                star.store(thread, self.to.skip(task.start), new);
            },
        );
    }
}

/// Sums `r − A u` over each parent's cells. A thread takes two cubes side by side.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Restrict<V> {
    /// The level.
    pub level: Level<V>,
    /// The smoothed values.
    pub u: Const<V>,
    /// The right-hand side of level 1.
    pub coarse_b: Mut<V>,
}

impl<V: Real> Restrict<V> {
    /// The pairs of cubes, as a grid.
    #[inline(always)]
    fn pairs(&self) -> (Grid, Strips<1>) {
        let [nx, ny, nz] = self.level.grid.extents;
        let pairs = Grid { extents: [nx.div_ceil(4), ny.div_ceil(2), nz.div_ceil(2)], periodic: 0 };
        (pairs, Strips { lanes: self.level.cells.lanes, items: pairs.cells() })
    }
}

impl<V: Real> Kernel for Restrict<V> {
    fn launch(&self) -> Launch {
        self.pairs().1.launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (Level { grid, cells, .. }, (pairs, strips)) = (self.level, self.pairs());
        let Some(task) = self.level.task(block, strips) else { return };
        strips.each(
            block,
            #[inline(always)]
            |thread, _, index| {
                let [x, y, z] = pairs.point(index);
                let (mut parents, mut defects) = ([[orphan::MASKED; 4]; 4], [[V::ZERO; 4]; 4]);
                for row in 0..4 {
                    let at = [4 * x, 2 * y + row as u32 % 2, 2 * z + row as u32 / 2];
                    let is_inside = at[1] < grid.extents[1] && at[2] < grid.extents[2];
                    if is_inside && task.openings.has(thread, cells.padded(grid, at)) {
                        let star = Star::at(grid, cells, at);
                        let u = star.gather(thread, self.u.skip(task.start));
                        defects[row] = star.rows(thread, task.stencil).defect(
                            thread,
                            star.load(thread, task.r),
                            &u,
                        );
                        parents[row] = four(thread, task.parents, star.cell, true, 0);
                    }
                }
                for cube in 0..2 {
                    let coarse_b = self.coarse_b.skip(task.coarse_start);
                    restrict(thread, of_cube(&parents, cube), of_cube(&defects, cube), coarse_b);
                }
            },
        );
    }
}

#[inline(always)]
fn of_cube<T: Copy>(rows: &[Four<T>; 4], cube: usize) -> [T; 8] {
    array(|cell| rows[cell / 2][2 * cube + cell % 2])
}

/// Writes the sum of each parent of a cube.
#[inline(always)]
fn restrict<V: Real>(
    thread: impl Thread,
    mut parents: [u32; 8],
    defects: [V; 8],
    coarse_b: Mut<V>,
) {
    loop {
        let parent = (0..8).fold(orphan::MASKED, |least, cell| least.min(parents[cell]));
        if !is_node(parent) {
            return;
        }
        let terms: [V; 8] =
            array(|cell| if parents[cell] == parent { defects[cell] } else { V::ZERO });
        let halves: [V; 4] = array(|k| terms[k] + terms[k + 4]);
        coarse_b.set(thread, parent, (halves[0] + halves[2]) + (halves[1] + halves[3]));
        parents =
            array(|cell| if parents[cell] == parent { orphan::MASKED } else { parents[cell] });
    }
}

/// Level 1's correction is constant on each parent's cells, and so too small for smooth errors.
const OVERCORRECTION: f32 = 1.05;

/// Adds each parent's correction.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Prolong<V> {
    /// The level.
    pub level: Level<V>,
    /// The solution on level 1.
    pub correction: Const<V>,
    /// The smoothed values.
    pub u: Mut<V>,
}

impl<V: Real> Kernel for Prolong<V> {
    fn launch(&self) -> Launch {
        self.level.cells.quads::<1>().launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let strips = self.level.cells.quads::<1>();
        let Some(task) = self.level.task(block, strips) else { return };
        let (u, correction) =
            (self.u.skip(task.start).cast::<Quad<V>>(), self.correction.skip(task.coarse_start));
        strips.each(
            block,
            #[inline(always)]
            |thread, _, index| {
                if !task.openings.has(thread, 4 * index) {
                    return;
                }
                let (parents, old) =
                    (four(thread, task.parents, 4 * index, true, 0), u.get(thread, index).0);
                let inherited: Four<V> =
                    thread.vector(|k| one(thread, correction, parents[k], is_node(parents[k])));
                let new = thread.vector(
                    #[inline(always)]
                    |k| fma(OVERCORRECTION.into(), inherited[k], old[k]),
                );
                u.set(thread, index, Quad(new));
            },
        );
    }
}

/// Forms the products that the next step of conjugate gradients needs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Products<V> {
    /// The level.
    pub level: Level<V>,
    /// The cycle's result.
    pub z: Const<V>,
    /// The last direction; not read in a lane's first step.
    pub p: Const<V>,
    /// Each block's share of `[z·r, z·Az, z·Ap, p·r]`.
    pub products: Mut<[f64; 4]>,
}

impl<V: Real> Kernel for Products<V> {
    fn launch(&self) -> Launch {
        self.level.cells.quads::<SUM_RUN>().launch(reduce_bytes::<[f64; 4]>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let strips = self.level.cells.quads::<SUM_RUN>();
        let Some(task) = self.level.task(block, strips) else { return };
        // A first step has no direction, and ignores the products with it.
        let (z, p) = (self.z.skip(task.start), self.p.skip(task.start));
        let p = if task.state.step.has_direction() { p } else { z };
        let sums = strips.fold(
            block,
            [[V::ZERO; 4]; 4],
            #[inline(always)]
            |thread, [z_r, z_az, z_ap, p_r], index| {
                if !task.openings.has(thread, 4 * index) {
                    return;
                }
                let star = self.level.star(index);
                let (rows, r) =
                    (star.rows::<_, V>(thread, task.stencil), star.load(thread, task.r));
                let (z, p) = (star.gather(thread, z), star.gather(thread, p));
                *z_r = thread.vector(
                    #[inline(always)]
                    |k| fma(z.centre[k], r[k], z_r[k]),
                );
                *p_r = thread.vector(
                    #[inline(always)]
                    |k| fma(p.centre[k], r[k], p_r[k]),
                );
                (*z_az, *z_ap) = (
                    rows.add_product(thread, *z_az, &z, &z),
                    rows.add_product(thread, *z_ap, &z, &p),
                );
            },
        );
        let total = |sums: Four<V>| ((sums[0] + sums[2]) + (sums[1] + sums[3])).into();
        let shares = block.map(&sums, |_, sums| array(|k| total(sums[k])));
        let store = |thread, products| self.products.set(thread, block.index(), products);
        sum(block, Shared::START, shares, store);
    }
}
