// Builds and drops a nested document. Its destructors are recursive, and inlining them uses up an entry count.
enum Item {
    Flag(bool),
    Name(String),
    List(Vec<Item>),
    Table(Vec<Entry>),
}

struct Entry {
    label: Option<Box<str>>,
    item: Item,
}

#[inline(never)]
fn document(rows: usize) -> Item {
    let entry = |item| Entry { label: None, item };
    let row = |i: usize| {
        let flags = (0..i % 5).map(|bit| Item::Flag(i >> bit & 1 == 1)).collect();
        Item::Table(vec![entry(Item::Flag(true)), entry(Item::Name(String::new())), entry(Item::List(flags))])
    };
    Item::List((0..rows).map(row).collect())
}

fn main() {
    std::hint::black_box(&document(30_000 + std::env::args().count()));
}
