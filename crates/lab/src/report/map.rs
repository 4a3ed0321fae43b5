//! Draws a predicted path over the server's, from above.

use foretick_shared_sim::glam::{DVec2, Vec3Swizzles};

use super::format::{CAUSES, round_step, short};
use super::trail::{Place, Point};

const SIZE: DVec2 = DVec2::new(520.0, 380.0);
const MARGIN: f64 = 36.0;
/// The ticks on each side of the largest error that the close-up shows.
const CLOSE: usize = 24;

/// Places metres on the page.
struct Frame {
    centre: DVec2,
    /// Units of the page to a metre.
    scale: f64,
}

impl Frame {
    fn around(points: &[Point]) -> Self {
        let places =
            points.iter().flat_map(|point| [Some(point.server), point.predicted]).flatten();
        let (least, most) = places.fold((DVec2::MAX, DVec2::MIN), |(least, most), place| {
            (least.min(place.at.xz()), most.max(place.at.xz()))
        });
        let fits = (SIZE - 2.0 * MARGIN) / (most - least).max(DVec2::splat(0.05));
        Self { centre: (least + most) / 2.0, scale: fits.min_element() }
    }

    fn place(&self, place: Place) -> DVec2 {
        (place.at.xz() - self.centre) * self.scale + SIZE / 2.0
    }

    fn path(&self, class: &str, places: impl Iterator<Item = Place>, dotted: bool) -> String {
        let (mut path, mut dots, mut life) = (String::new(), String::new(), None);
        for place in places {
            let (DVec2 { x, y }, joined) = (self.place(place), life == Some(place.life));
            path += &format!("{}{x:.1} {y:.1}", if joined { 'L' } else { 'M' });
            dots.extend(dotted.then(|| format!("M{x:.1} {y:.1}h0")));
            life = Some(place.life);
        }
        format!(r#"<path class="{class}" d="{path}"/><path class="{class} ticks" d="{dots}"/>"#)
    }

    fn svg(&self, points: &[Point], dotted: bool) -> String {
        let mut svg = self.path("server", points.iter().map(|point| point.server), dotted);
        for point in points.iter().filter(|point| dotted && point.error() > 0.0) {
            let [a, b] = [point.server, point.predicted.unwrap_or(point.server)]
                .map(|place| self.place(place));
            svg += &format!(
                r#"<path class="error" d="M{:.1} {:.1}L{:.1} {:.1}"/>"#,
                a.x, a.y, b.x, b.y
            );
        }
        svg += &self.path("predicted", points.iter().filter_map(|point| point.predicted), dotted);
        for (at, point) in points.iter().enumerate() {
            let Some((name, colour)) = point.corrected.map(|cause| CAUSES[cause]) else { continue };
            let DVec2 { x, y } = self.place(point.predicted.unwrap_or(point.server));
            // A push shows in the place only on the ticks after it.
            let wrong = points[at + 1..].iter().take_while(|later| later.error() > 0.0);
            let effect = match wrong.fold(point.error(), |most, later| most.max(later.error())) {
                0.0 => "the place was right".into(),
                error => format!("up to {error:.3} m off"),
            };
            let time = point.time.as_secs_f64();
            let radius = if dotted { 4.0 } else { 2.5 };
            svg += &format!(
                r#"<circle class="correction" cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="{colour}"><title>{name} at {time:.2} s, {effect}</title></circle>"#
            );
        }
        for point in points.first().into_iter().chain(points.last()) {
            let (DVec2 { x, y }, time) = (self.place(point.server), point.time.as_secs_f64());
            svg +=
                &format!(r#"<text class="end" x="{x:.1}" y="{:.1}">{time:.1} s</text>"#, y - 10.0);
        }
        let metres = round_step(50.0 / self.scale);
        let (length, y) = (metres * self.scale, SIZE.y - 12.0);
        svg + &format!(
            r#"<path class="axis" d="M12 {y}v4h{length:.1}v-4"/><text x="{:.1}" y="{}">{} m</text>"#,
            length + 18.0,
            y + 5.0,
            short(metres)
        )
    }

    /// The outline of what another frame shows.
    fn outline(&self, other: &Self) -> String {
        let size = SIZE * self.scale / other.scale;
        let corner = (other.centre - self.centre) * self.scale + (SIZE - size) / 2.0;
        format!(
            r#"<rect class="outline" x="{:.1}" y="{:.1}" width="{:.1}" height="{:.1}"/>"#,
            corner.x, corner.y, size.x, size.y
        )
    }
}

/// The whole stretch, and beside it the moment of the largest error.
pub fn html(points: &[Point]) -> String {
    // Where all is exact, the end of the longest life has the most to show.
    let lives = points.chunk_by(|a, b| a.server.life == b.server.life);
    let ranked = lives.flat_map(|life| life.iter().map(|point| (point, life.len())));
    let Some((worst, _)) =
        ranked.max_by(|a, b| a.0.error().total_cmp(&b.0.error()).then(a.1.cmp(&b.1)))
    else {
        return "<p>There is no path to draw: it drives no entity with a <code>position</code>.</p>"
            .into();
    };
    // Teleports would scatter the path into pieces too small to read.
    let points = &points
        .iter()
        .filter(|point| point.server.life == worst.server.life)
        .copied()
        .collect::<Vec<_>>();
    let at = points.partition_point(|point| point.time < worst.time);
    let near = &points[at.saturating_sub(CLOSE)..points.len().min(at + CLOSE)];
    let (whole, close) = (Frame::around(points), Frame::around(near));
    let figure = |svg: String, note: String| {
        let DVec2 { x, y } = SIZE;
        format!(
            r#"<figure><svg role="img" viewBox="0 0 {x} {y}">{svg}</svg><p>{note}</p></figure>"#
        )
    };
    let (stretch, moment) = match worst.error() {
        0.0 => (
            "The last stretch of the run",
            "Close up, a dot a tick. Every prediction of this position was exact.".to_owned(),
        ),
        error => (
            "The stretch of the run that was predicted worst",
            format!(
                "Its largest error, {error:.3} m at {:.2} s. A thin line joins the two places of a tick.",
                worst.time.as_secs_f64()
            ),
        ),
    };
    let causes = CAUSES.map(|(name, colour)| {
        format!(r#"<li><i class="dot" style="color:{colour}"></i>{name}</li>"#)
    });
    format!(
        r#"<ul><li><i class="server"></i>server</li><li><i class="predicted"></i>as first predicted</li>{}</ul>
<div class="maps">{}{}</div>
"#,
        causes.concat(),
        figure(
            whole.outline(&close) + &whole.svg(points, false),
            format!("{stretch}, from above: x to the right, z down.")
        ),
        figure(close.svg(near, true), moment),
    )
}

#[test]
fn a_respawn_does_not_shrink_the_map_and_a_dot_says_how_far_its_correction_led() {
    use std::time::Duration;

    use foretick_shared_sim::glam::DVec3;
    use foretick_shared_sim::{EntityId, Tick};

    let place = |x, life| Place { at: DVec3::X * x, life: (EntityId(1), life) };
    let mut trail = super::trail::Trail::new();
    for (tick, predicted) in
        (0..).zip([place(900.0, 0), place(0.0, 1), place(0.737, 1), place(0.0, 1)])
    {
        trail.predicted(Tick(tick), predicted);
        trail.ran(Duration::from_secs(tick.into()), Tick(tick), place(0.0, 1));
    }
    let mut points = trail.stretch();
    points[1].corrected = Some(1);
    assert!(Frame::around(&points).scale > 500.0);
    assert!(html(&points).contains("at 1.00 s, up to 0.737 m off"));
}
