// Loads a BPF program that is attached to nothing, prints "loaded" and waits for its input to end.
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    struct bpf_insn code[] = {{BPF_ALU64 | BPF_MOV | BPF_K}, {BPF_JMP | BPF_EXIT}};
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    request.insns = (uintptr_t)code;
    request.insn_cnt = sizeof code / sizeof code[0];
    request.license = (uintptr_t) "";
    memcpy(request.prog_name, "sample", sizeof "sample");
    if (syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request) < 0)
        return 1;
    puts("loaded");
    fflush(stdout);
    getchar();
    return 0;
}
