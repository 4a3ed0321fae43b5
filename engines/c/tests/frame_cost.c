/* What a frame costs from C. engines/frame-cost runs it, with a server's address. */
#include "sampler.h"

#include "check.h"

static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static long long microseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    foretick_match match;
    OK(foretick_join(FORETICK_BUILD, &(foretick_options){.address = arguments[1], .room = "c"}, &match));
    int times[720], frames = 0;
    while (frames < 720) {
        next_frame();
        foretick_frame frame;
        foretick_notice notice;
        long long began = microseconds();
        OK(foretick_update(match, &(sampler_Sample){0}, &frame));
        do OK(foretick_poll(match, &notice));
        while (notice.type != FORETICK_NONE);
        if (frame.entity_count == 256) times[frames++] = (int)(microseconds() - began);
    }
    qsort(times + 120, 600, sizeof *times, compare);
    printf("C %d %d\n", times[120 + 300], times[120 + 594]);
    OK(foretick_close(match));
}
