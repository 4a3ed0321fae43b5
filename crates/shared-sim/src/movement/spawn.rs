//! Finding places to stand.

use std::collections::BTreeSet;

use glam::{DVec3, Vec2, Vec3};

use super::collide::{Convex, Nearby, Obstacle, Reach, Triangle};
use super::{Layers, Level, PlayerInput, PlayerSettings, PlayerState, Surroundings, simulate};
use crate::Ray;
use crate::Rng;

/// The most places that are tried.
const SAMPLES: usize = 3000;

/// Two places this far apart are on one floor if a character can walk from one to the other, in
/// mean spacings of the places.
const LINK: f64 = 3.0;

/// The most others that a place tries to walk to.
const NEIGHBOURS: usize = 12;

/// A place under a ceiling counts for this many in the open, which may be on a roof.
const INDOORS: u32 = 16;

/// A floor that leads to a preferred one counts too, if it has this share of the largest one's area.
const UPPER_FLOOR: f64 = 0.25;

/// The characters that set out from a floor to find where it leads, and the ticks that each runs for.
const SCOUTS: (usize, usize) = (96, 240);

/// The most floors that they set out from.
const MOST_FLOORS: usize = 16;

const DT: f32 = 1.0 / 20.0;

/// Whether nine in ten of a floor's places are within a step of one height.
fn is_flat(places: &[Place], floor: usize, settings: &PlayerSettings) -> bool {
    let on_floor = places.iter().filter(|place| place.floor == floor);
    let mut heights: Vec<_> = on_floor.map(|place| place.feet.y).collect();
    heights.sort_by(f64::total_cmp);
    let mut spans = heights.windows((heights.len() * 9 / 10).max(1));
    spans.any(|span| span[span.len() - 1] - span[0] <= f64::from(settings.step_height))
}

struct Place {
    feet: DVec3,
    /// A place on the same floor; following these ends at the floor's first place.
    floor: usize,
}

impl Level {
    /// Finds `count` places for a character to stand, spread over the largest floors that it can
    /// walk across. Floors under a roof are preferred to roofs, and a pit with no way back up is
    /// left out.
    ///
    /// The answer is the same on every machine, and a longer one starts with a shorter one. There
    /// are fewer places only if the level has no more, and never more than 3000.
    pub fn standing_places(&self, count: usize, settings: &PlayerSettings) -> Vec<DVec3> {
        let (mut places, spacing) = self.sample(settings);
        self.link(&mut places, spacing, settings);

        let (mut area, mut worth) = (vec![0; places.len()], vec![0; places.len()]);
        for index in 0..places.len() {
            let floor = floor_of(&mut places, index);
            area[floor] += 1;
            worth[floor] += if self.is_indoors(places[index].feet) { INDOORS } else { 1 };
        }
        let [largest, best] = [&area, &worth].map(|all| all.iter().copied().max().unwrap_or(0));
        let is_preferred = |floor: &usize| 2 * worth[*floor] > best;
        let is_large = |floor: &usize| f64::from(area[*floor]) >= UPPER_FLOOR * f64::from(largest);
        let mut floors: Vec<_> =
            (0..places.len()).filter(|floor| is_preferred(floor) || is_large(floor)).collect();

        let mut leads = match floors.len() {
            2..=MOST_FLOORS => self.routes(&places, &floors, spacing, settings),
            _ => BTreeSet::new(),
        };
        // A floor with storeys or slopes is no pit for being under a roof that leads to it.
        leads.retain(|&(from, to)| is_preferred(&from) || is_flat(&places, to, settings));
        let is_pit =
            |floor| leads.iter().any(|&(from, to)| to == floor && !leads.contains(&(to, from)));
        let is_way_in = |floor| {
            leads.iter().any(|&(from, to)| from == floor && is_preferred(&to) && is_pit(to))
        };
        floors.retain(|&floor| (is_preferred(&floor) || is_way_in(floor)) && !is_pit(floor));
        let good = places.iter().filter(|place| floors.binary_search(&place.floor).is_ok());
        spread(good.map(|place| place.feet).collect(), count)
    }

    /// The pairs of these floors such that running and jumping lead from the first to the second.
    fn routes(
        &self,
        places: &[Place],
        floors: &[usize],
        spacing: f64,
        settings: &PlayerSettings,
    ) -> BTreeSet<(usize, usize)> {
        let floor_at = |feet: DVec3| {
            let level = places
                .iter()
                .filter(|place| (place.feet.y - feet.y).abs() < f64::from(settings.step_height));
            let (distance, floor) = level
                .map(|place| (place.feet.distance(feet), place.floor))
                .min_by(|a, b| a.0.total_cmp(&b.0))?;
            (distance < spacing && floors.contains(&floor)).then_some(floor)
        };
        let (around, mut rng, mut routes) = (Surroundings::new(self), Rng::new(0), BTreeSet::new());
        for &floor in floors {
            let starts: Vec<_> = places.iter().filter(|place| place.floor == floor).collect();
            for _ in 0..SCOUTS.0 {
                let mut state = PlayerState {
                    grounded: true,
                    ..PlayerState::at(starts[rng.below(starts.len())].feet)
                };
                let yaw = rng.between(-180.0, 180.0);
                let input = PlayerInput {
                    movement: Vec2::Y,
                    run: true,
                    jump: true,
                    yaw,
                    ..PlayerInput::default()
                };
                for _ in 0..SCOUTS.1 {
                    (state, _) = simulate(&state, &input, settings, &around, DT);
                    routes.extend(
                        state
                            .grounded
                            .then(|| floor_at(state.position))
                            .flatten()
                            .map(|to| (floor, to)),
                    );
                }
            }
        }
        for &via in floors {
            for (&from, &to) in
                floors.iter().flat_map(|from| floors.iter().map(move |to| (from, to)))
            {
                if routes.contains(&(from, via)) && routes.contains(&(via, to)) {
                    routes.insert((from, to));
                }
            }
        }
        routes
    }

    /// Whether the first thing overhead is the front of a triangle. Inside a block it is the back.
    fn is_indoors(&self, feet: DVec3) -> bool {
        let around = Surroundings::new(self);
        let mut ball = Nearby::new(&around, Convex::sphere(0.01), Layers::LEVEL, Reach::Level);
        let overhead = ball.sweep(
            feet + DVec3::Y * 0.1,
            DVec3::Y * (self.bounds()[1].y - feet.y),
            Reach::Level,
        );
        overhead.is_some_and(|touch| matches!(touch.obstacle, Obstacle::Triangle(triangle) if triangle.normal.y < 0.0))
    }

    /// Places picked evenly over the walkable area, and their mean spacing.
    fn sample(&self, settings: &PlayerSettings) -> (Vec<Place>, f64) {
        let cos = f64::from(libm::cosf(settings.slope_limit.to_radians()));
        let mut area = 0.0;
        let mut patches = Vec::new();
        let facing = |up: f64| {
            self.triangles.items().iter().filter(move |triangle| {
                triangle.normal.y * up >= cos && triangle.layers.meets(settings.mask)
            })
        };
        // Collision ignores winding, but it does tell a floor from the inside of a level's shell,
        // unless the level has hardly any floors by that test.
        let [up, down] = [1.0, -1.0].map(|up| facing(up).map(Triangle::area).sum::<f64>());
        for triangle in facing(1.0).chain(facing(-1.0).filter(|_| down > 8.0 * up)) {
            area += triangle.area();
            patches.push((area, triangle.seen_from(DVec3::ZERO)));
        }
        for fixture in self.fixtures.items().iter().filter(|fixture| fixture.blocks(settings.mask))
        {
            let half = fixture.convex.extent();
            let corner = |x, z| fixture.pose.position + half * DVec3::new(x, 1.0, z);
            for side in [1.0, -1.0] {
                area += 2.0 * half.x * half.z;
                patches.push((area, [corner(-1.0, -1.0), corner(1.0, 1.0), corner(side, -side)]));
            }
        }
        for terrain in
            self.terrains.items().iter().filter(|terrain| terrain.field.layers.meets(settings.mask))
        {
            let (count, mut rng) = (terrain.triangles() as usize, Rng::new(0));
            let picked =
                (0..SAMPLES.min(count)).filter_map(|_| terrain.triangle(rng.below(count) as u32));
            for triangle in picked.filter(|triangle| triangle.normal.y >= cos) {
                area += triangle.area() * count as f64 / SAMPLES.min(count) as f64;
                patches.push((area, triangle.seen_from(DVec3::ZERO)));
            }
        }

        let mut rng = Rng::new(0);
        let mut places = Vec::new();
        for sample in 0..SAMPLES {
            let wanted = area * (sample as f64 + 0.5) / SAMPLES as f64;
            let Some(&(_, [a, b, c])) =
                patches.get(patches.partition_point(|patch| patch.0 < wanted))
            else {
                break;
            };
            let (u, v) = (f64::from(rng.between(0.0, 1.0)), f64::from(rng.between(0.0, 1.0)));
            let (u, v) = if u + v > 1.0 { (1.0 - u, 1.0 - v) } else { (u, v) };
            if let Some(feet) = self.stand_over(a + (b - a) * u + (c - a) * v, settings) {
                places.push(Place { feet, floor: places.len() });
            }
        }
        (places, (area / SAMPLES as f64).sqrt())
    }

    /// Where a character rests over `point`, if it has room and is not on an edge.
    fn stand_over(&self, point: DVec3, settings: &PlayerSettings) -> Option<DVec3> {
        let around = Surroundings::new(self);
        let (radius, height) = (f64::from(settings.radius), f64::from(settings.height));
        let capsule = Convex::upright(radius, height).grown(settings.skin.into());
        let mut nearby = Nearby::new(&around, capsule, settings.mask, Reach::Level);
        let above = point + DVec3::Y * (height / 2.0 + radius / 2.0 + f64::from(settings.skin));
        if nearby.deepest(above, Reach::Level).is_some() {
            return None;
        }
        let touch = nearby
            .sweep(above, DVec3::NEG_Y * height, Reach::Level)
            .filter(|touch| touch.gap.face)?;
        // The underside of a thin floor must not count as a second floor.
        if matches!(touch.obstacle, Obstacle::Triangle(_))
            && touch.gap.normal.dot(touch.point() - point).abs() > 0.01
        {
            return None;
        }
        let state =
            PlayerState { grounded: true, ..PlayerState::at(touch.at - DVec3::Y * (height / 2.0)) };
        let (state, _) = simulate(&state, &PlayerInput::default(), settings, &around, DT);
        let floor_beside = |side: DVec3| {
            let down = Ray {
                origin: above + side * radius,
                direction: Vec3::NEG_Y,
                radius: 0.0,
                range: settings.height,
            };
            self.cast(&down, settings.mask).is_some()
        };
        let inland = [DVec3::X, DVec3::NEG_X, DVec3::Z, DVec3::NEG_Z].into_iter().all(floor_beside);
        (state.grounded && inland).then_some(state.position)
    }

    /// Joins the places between which a character can walk.
    fn link(&self, places: &mut [Place], spacing: f64, settings: &PlayerSettings) {
        let reach = (LINK * spacing).max(2.0);
        for index in 0..places.len() {
            let from = places[index].feet;
            let mut near: Vec<_> = (0..places.len())
                .map(|other| (from.distance_squared(places[other].feet), other))
                .filter(|&(distance, other)| other != index && distance < reach * reach)
                .collect();
            near.sort_by(|a, b| a.0.total_cmp(&b.0));
            for &(_, other) in near.iter().take(NEIGHBOURS) {
                let (a, b) = (floor_of(places, index), floor_of(places, other));
                let to = places[other].feet;
                if a != b && self.walks(from, to, settings) && self.walks(to, from, settings) {
                    places[a.max(b)].floor = a.min(b);
                }
            }
        }
    }

    /// Whether a character gets from one place to another in a straight line, on the ground.
    fn walks(&self, from: DVec3, to: DVec3, settings: &PlayerSettings) -> bool {
        let way = (to - from).with_y(0.0);
        let ticks = (way.length() / f64::from(settings.radius) + 1.0).min(32.0) as u32;
        let velocity = (way / (f64::from(ticks) * f64::from(DT))).as_vec3();
        let settings = PlayerSettings { walk_speed: velocity.length(), ..*settings };
        let input = PlayerInput {
            movement: Vec2::new(velocity.x, -velocity.z).normalize_or_zero(),
            ..PlayerInput::default()
        };
        let mut state = PlayerState { grounded: true, ..PlayerState::at(from) };
        for _ in 0..ticks {
            (state, _) = simulate(
                &PlayerState { velocity, ..state },
                &input,
                &settings,
                &Surroundings::new(self),
                DT,
            );
            if !state.grounded {
                return false;
            }
        }
        state.position.distance(to) < f64::from(settings.radius)
    }
}

fn floor_of(places: &mut [Place], index: usize) -> usize {
    let mut floor = index;
    // Each place points at an earlier one, so this ends.
    while places[floor].floor < floor {
        floor = places[floor].floor;
    }
    places[index].floor = floor;
    floor
}

/// Starts near the middle, then takes each time the place that is farthest from those taken.
fn spread(places: Vec<DVec3>, count: usize) -> Vec<DVec3> {
    let middle = places.iter().sum::<DVec3>() / places.len() as f64;
    let mut left: Vec<_> =
        places.into_iter().map(|place| (-place.distance_squared(middle), place)).collect();
    let mut taken = Vec::new();
    while taken.len() < count
        && let Some(best) = (0..left.len()).max_by(|&a, &b| left[a].0.total_cmp(&left[b].0))
    {
        let (_, place) = left.swap_remove(best);
        for (room, other) in &mut left {
            let distance = place.distance_squared(*other);
            *room = if taken.is_empty() { distance } else { room.min(distance) };
        }
        taken.push(place);
    }
    taken
}
