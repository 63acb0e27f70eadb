/* Measuring a real process tree. */
#include "../unit.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/kernel_file.h"
#include "runner/procfs.h"

enum {
    HELD_KB = 128 * 1024
};

/* As a container's seccomp profile may. */
static void forbid_kcmp(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_kcmp, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {G_N_ELEMENTS(filter), filter};
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

/* Its child stays between vfork() and exec() until @fifo has a writer. */
G_GNUC_NORETURN static void hold_memory_and_spawn(const char *fifo)
{
    char *held = g_strnfill((size_t)HELD_KB * 1024, 'x');
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, fifo, O_RDONLY, 0);
    pid_t child;
    int failure =
        posix_spawn(&child, "/bin/true", &actions, NULL, (char *[]){"true", NULL}, environ);
    g_free(held);
    _exit(failure);
}

static bool waits_in_vfork(pid_t pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task/%d", pid, pid);
    g_autofree char *children = kernel_file_read(folder, "children");
    g_autofree char *status = kernel_file_read(folder, "status");
    return *children && strstr(status, "\nState:\tD");
}

TEST(a_child_of_vfork_adds_no_memory_even_without_kcmp)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *fifo = g_build_filename(folder, "fifo", NULL);
    assert_int_equal(mkfifo(fifo, 0600), 0);
    pid_t pid = fork();
    if (pid == 0)
        hold_memory_and_spawn(fifo);
    while (!waits_in_vfork(pid)) {
        assert_int_equal(waitpid(pid, NULL, WNOHANG), 0);
        g_usleep(1000);
    }

    int64_t with_kcmp_kb = procfs_measure_descendants(DIVIDE_ALL).memory_kb;
    forbid_kcmp();
    int64_t without_kb = procfs_measure_descendants(DIVIDE_ALL).memory_kb;
    close(open(fifo, O_WRONLY | O_CLOEXEC));
    waitpid(pid, NULL, 0);
    unlink(fifo);
    rmdir(folder);
    assert_in_range(with_kcmp_kb, HELD_KB, 2 * HELD_KB - 1);
    assert_in_range(without_kb, HELD_KB, 2 * HELD_KB - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_of_vfork_adds_no_memory_even_without_kcmp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
