// Rust reports a stack overflow itself, but only if it finds the default action at its start.
#[allow(unconditional_recursion)]
fn descend(depth: u64) -> u64 {
    descend(depth + 1) + 1
}

fn main() {
    descend(0);
}
