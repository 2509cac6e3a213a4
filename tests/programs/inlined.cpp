// Code for the tests of names: inlined calls, a lambda, a template, aliases and calls through
// stubs. It spins for as many milliseconds of CPU time as its argument says.
#include <cstdlib>
#include <cstring>
#include <ctime>

#define INLINED inline __attribute__((always_inline))
#define SEPARATE __attribute__((noinline))

volatile unsigned long sink;

namespace shapes
{

static INLINED void innermost(unsigned long step)
{
    sink = sink * 31 + step;
}

template <typename Number> struct Mixer {
    INLINED void middle(Number count)
    {
        for (Number step = 0; step < count; step++)
            innermost(step);
    }

    SEPARATE void outer(Number count)
    {
        middle(count);
        sink = sink + 1;
        middle(count / 2);
    }
};

} // namespace shapes

extern "C" {

SEPARATE void exported(int count)
{
    shapes::Mixer<int>().outer(count);
    sink = sink + 2;
}

// It follows an exported function, and has no name once the file is stripped.
static SEPARATE void hidden_neighbour(int count)
{
    auto work = [](int steps) SEPARATE {
        for (int step = 0; step < steps; step++)
            shapes::innermost(step);
    };
    work(count);
    sink = sink + 3;
}

void __exported(int count) __attribute__((alias("exported")));
void exported_weakly(int count) __attribute__((weak, alias("exported")));
}

int main(int count, char **arguments)
{
    long milliseconds = count > 1 ? strtol(arguments[1], nullptr, 10) : 0;
    while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000)) {
        exported(100000 + count);
        hidden_neighbour(50000 + (int)strlen(arguments[0]));
    }
}
