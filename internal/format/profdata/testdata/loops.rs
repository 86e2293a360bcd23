#[inline(never)]
fn odd(n: u32) -> bool {
    std::hint::black_box(n) & 1 == 1
}

fn main() {
    assert!((0..1000).filter(|&n| odd(n)).count() == 500);
}
