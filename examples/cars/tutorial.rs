//! Holds the tutorial to the code that is compiled and run.

const CARS: &str = include_str!("../cars.rs");
const SOURCES: [&str; 3] = [CARS, include_str!("../drive.rs"), include_str!("tests.rs")];
const TUTORIAL: &str = include_str!("../../docs/tutorial.md");
const LAB: &str = include_str!("../../docs/lab.md");

fn rust_blocks(page: &str) -> Vec<Vec<&str>> {
    let fenced = page.split("```").skip(1).step_by(2);
    let rust = fenced.filter(|block| block.starts_with("rust"));
    rust.map(|block| block.lines().skip(1).collect()).collect()
}

#[test]
fn every_rust_block_is_in_an_example() {
    let sources = SOURCES.map(|source| source.lines().collect::<Vec<_>>());
    for block in [TUTORIAL, LAB].into_iter().flat_map(rust_blocks) {
        let found = sources.iter().any(|lines| lines.windows(block.len()).any(|run| run == block));
        assert!(found, "no example has this block:\n{}", block.join("\n"));
    }
}

#[test]
fn the_tutorial_shows_the_whole_game() {
    let shown = rust_blocks(TUTORIAL).concat();
    let code = CARS.lines().filter(|line| !line.is_empty() && !line.starts_with("//!"));
    for line in code.filter(|line| !line.starts_with("#![")) {
        assert!(shown.contains(&line), "the tutorial leaves out: {line}");
    }
}

#[test]
fn the_game_takes_under_150_lines() {
    assert!(CARS.lines().count() < 150, "it takes {}", CARS.lines().count());
}
