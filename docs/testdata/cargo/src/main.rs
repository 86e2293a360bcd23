//! Counts the tokens of a text that is made from a seed.

fn main() {
    let seed = std::env::args().nth(1).and_then(|arg| arg.parse().ok()).expect("usage: app SEED");
    println!("{:?}", scan::count(&scan::text(seed, 1_000_000)));
}
