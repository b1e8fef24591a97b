//! The system calls that bubblewrap's sandboxes are refused, as a classic BPF program.

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_long};

/// Ways into the kernel that no build or test needs.
const REFUSED: &[c_long] = &[
    libc::SYS_acct,
    libc::SYS_add_key,
    libc::SYS_bpf,
    libc::SYS_chroot,
    libc::SYS_delete_module,
    libc::SYS_finit_module,
    libc::SYS_fsconfig,
    libc::SYS_fsmount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_init_module,
    libc::SYS_kexec_load,
    libc::SYS_keyctl,
    libc::SYS_mount,
    libc::SYS_mount_setattr,
    libc::SYS_move_mount,
    libc::SYS_open_by_handle_at,
    libc::SYS_open_tree,
    libc::SYS_perf_event_open,
    libc::SYS_pivot_root,
    libc::SYS_quotactl,
    libc::SYS_reboot,
    libc::SYS_request_key,
    libc::SYS_setns,
    libc::SYS_swapoff,
    libc::SYS_swapon,
    libc::SYS_syslog,
    libc::SYS_umount2,
    libc::SYS_userfaultfd,
];
/// A filter cannot see what these are asked. Told that they do not exist, libraries do without.
const ABSENT: &[c_long] = &[libc::SYS_clone3, libc::SYS_io_uring_setup];

/// Offsets in the kernel's `seccomp_data`.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;
/// From here on lie the x32 calls, which would be a way around every rule.
const OTHER_ABI: u32 = 0x4000_0000;

/// `None` on an architecture that the filter was not written for.
pub fn program() -> Option<Vec<u8>> {
    let architecture = match std::env::consts::ARCH {
        "x86_64" => 0xc000_003e,
        "aarch64" => 0xc000_00b7,
        _ => return None,
    };
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let fail = |errno: i32| instruction(BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32, 0, 0);
    let allow = instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0);
    let unless = |test, value, skip| instruction(BPF_JMP | test, value, 0, skip);

    let mut program = vec![
        load(ARCHITECTURE),
        instruction(BPF_JMP | BPF_JEQ, architecture, 1, 0),
        fail(libc::ENOSYS),
        load(NUMBER),
        unless(BPF_JGE, OTHER_ABI, 1),
        fail(libc::ENOSYS),
    ];
    for (calls, errno) in [(REFUSED, libc::EPERM), (ABSENT, libc::ENOSYS)] {
        program
            .extend(calls.iter().flat_map(|call| [unless(BPF_JEQ, *call as u32, 1), fail(errno)]));
    }
    for (call, test, value) in [
        (libc::SYS_clone, BPF_JSET, libc::CLONE_NEWUSER),
        (libc::SYS_unshare, BPF_JSET, libc::CLONE_NEWUSER),
        // A network namespace does not confine sockets to a virtual machine's host.
        (libc::SYS_socket, BPF_JEQ, libc::AF_VSOCK),
    ] {
        program.extend([
            unless(BPF_JEQ, call as u32, 4),
            load(FIRST_ARGUMENT),
            unless(test, value as u32, 1),
            fail(libc::EPERM),
            allow,
        ]);
    }
    program.push(allow);
    Some(program.concat())
}

/// A `sock_filter`. Both architectures are little-endian.
fn instruction(code: u32, value: u32, skip_if_true: u8, skip_if_false: u8) -> [u8; 8] {
    let [a, b, c, d] = value.to_le_bytes();
    [code as u8, 0, skip_if_true, skip_if_false, a, b, c, d]
}
