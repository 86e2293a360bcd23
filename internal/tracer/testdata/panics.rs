// Eight threads call probe 100 times each. Every fourth call panics, and is caught.
std::arch::global_asm!(
    ".globl probe", ".type probe, @function", "probe: test edi, edi", "jz 2f", "nop", "2: ret", ".size probe, .-probe"
);
extern "C" {
    fn probe(n: i32);
}

struct Probe(i32);
impl Drop for Probe {
    fn drop(&mut self) {
        unsafe { probe(self.0) }
    }
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                for i in 0..100 {
                    let result = std::panic::catch_unwind(|| {
                        let _probe = Probe(i % 4);
                        assert!(i % 4 != 0);
                    });
                    assert_eq!(result.is_err(), i % 4 == 0);
                }
            });
        }
    });
}
