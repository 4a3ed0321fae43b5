/* What the test programs share. Include it after the game's header. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n%s\n", __FILE__, __LINE__, #condition, foretick_error()), exit(1)))
#define OK(call) CHECK((call) == FORETICK_OK)

/* Sleeps for a frame. It fails once the program has run for over two minutes of them. */
static void next_frame(void) {
    static int frames;
    CHECK(++frames < 7200);
    thrd_sleep(&(struct timespec){.tv_nsec = 16000000}, NULL);
}
