/* The game "@GAME@" on Foretick. foretick-bindings wrote this file from the game's library: do not edit it.
 *
 * Errors. A function returns FORETICK_OK, or leaves its outputs alone and sets foretick_error().
 * Pointers. The library keeps and frees nothing that you pass in. It owns all that it hands out, which lasts until
 *   you call the same function again on the same match, or close the match. All text is UTF-8, and is never null.
 * Threads. Any thread may call any function. Calls on one match take turns. The library never calls you back.
 * Time. No function waits for the network or the disk. */
#ifndef FORETICK_H
#define FORETICK_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
#define FORETICK_SIZE(type, size) static_assert(sizeof(type) == size, "compile with the default struct packing")
extern "C" {
#else
#define FORETICK_SIZE(type, size) _Static_assert(sizeof(type) == size, "compile with the default struct packing")
#endif

/* Pass it to foretick_join and foretick_replay. They refuse the header of another build. */
#define FORETICK_BUILD UINT64_C(@BUILD@)

@TYPES@

/* A handle. 0 is never one, and none is used twice. */
typedef uint64_t foretick_match;

typedef int32_t foretick_result;
enum {
    FORETICK_OK,
    FORETICK_ERROR_ARGUMENT, /* a null, a closed match, or a wrong value */
    FORETICK_ERROR_BUILD,    /* this header is not the library's */
    FORETICK_ERROR_REFUSED,  /* not possible now, or not an event of this game */
    FORETICK_ERROR_PANIC     /* a bug in the game: all that is left is to close the match */
};

/* Zero, a null and empty text stand for the default, which is in brackets. */
typedef struct {
    double late_percent;     /* the inputs that may be late [0.5] */
    double starved_percent;  /* the frames that may have no snapshot ahead [1] */
    uint32_t input_delay;    /* in ticks [0] */
    uint32_t smoothing_ms;   /* how long a correction takes to fade [100] */
    const char *address;     /* host and port [127.0.0.1:4000] */
    const char *room;        /* [main] */
    const char *name;        /* [player] */
    const char *token;       /* the join token */
    const char *fingerprint; /* the one certificate to accept, in hexadecimal */
    const char *authority;   /* a PEM file of authorities to trust instead of the system's */
    const char *cache;       /* a folder in which to keep downloaded levels */
    const char *link;        /* for testing, a link to emulate, such as wifi or mobile */
    const char *websocket;   /* the URL to fall back on where UDP does not get through */
    bool spectator;
} foretick_options;

enum { FORETICK_JOINING, FORETICK_PLAYING, FORETICK_LOADING, FORETICK_RECONNECTING, FORETICK_ENDED };

typedef struct {
    double replay_seconds, replay_duration;
    uint32_t phase;  /* one of the five above */
    float progress;  /* of the level's download, from 0 to 1 */
    uint32_t player; /* this client's id, or 0 before it has joined and in a replay */
    uint32_t entity_count;
    const @GAME@_Entity *entities; /* in the order of their ids; `player` is 0 in one that nobody drives */
    const char *reason;  /* once it has ended, a word such as Kicked, Full or Unreachable */
    const char *message; /* and a line for the player */
} foretick_frame;

/* The types of notice, and the fields that each sets. */
enum {
    FORETICK_NONE,
    FORETICK_MAP_CHANGED, /* for the first map too: call foretick_setup */
    FORETICK_EVENT,       /* tick, json */
    FORETICK_EFFECT,      /* id, tick, entity, json, and the age in ticks by which it is late */
    FORETICK_CANCELLED,   /* the id of an effect that turned out not to have happened */
    FORETICK_SHARED,      /* owner, player or entity, name, json */
    FORETICK_SHOT,        /* tick, from, to, distance, and any entity that it hit as drawn */
    FORETICK_CORRECTED    /* tick, distance, the cause as name, any player guessed wrong, a desync's fields as json */
};

enum { FORETICK_OWNER_ROOM, FORETICK_OWNER_PLAYER, FORETICK_OWNER_ENTITY };

typedef struct {
    uint64_t id, entity;
    @GAME@_DVec3 from, to;
    double distance;
    uint32_t type, tick, age, player, owner, has_entity, name_length, json_length;
    const char *name, *json;
} foretick_notice;

/* Why this thread's last failed call failed. It lasts until this thread's next failed call. */
const char *foretick_error(void);

/* Starts to join a server. If that fails later, the match ends with the reason. */
foretick_result foretick_join(uint64_t build, const foretick_options *options, foretick_match *match);

/* Starts to play a recorded match. */
foretick_result foretick_replay(uint64_t build, const char *file, foretick_match *match);

/* Takes this frame's input, runs the ticks that are due, and says what to draw. Call it on every frame. */
foretick_result foretick_update(foretick_match match, const @INPUT@ *input, foretick_frame *frame);

/* The next thing that has happened. Call it after each update, until the type is FORETICK_NONE. */
foretick_result foretick_poll(foretick_match match, foretick_notice *notice);

/* Sends an event to the server's rules, reliably and in order. */
foretick_result foretick_send(foretick_match match, const char *json);

/* The shared value whose Rust type has this name, or `null`. `id` is the owner's, and is ignored for the room. */
foretick_result foretick_shared(foretick_match match, uint32_t owner, uint64_t id, const char *name, const char **json);

/* The present map's setup. It takes a while for a large level. */
foretick_result foretick_setup(foretick_match match, const char **json);

/* The figures since it joined. */
foretick_result foretick_figures(foretick_match match, @GAME@_Figures *figures);

/* Plays a replay from this moment at this speed: 1 is as recorded, and 0 is a pause. */
foretick_result foretick_seek(foretick_match match, double seconds, double speed);

/* Leaves, and frees the match. */
foretick_result foretick_close(foretick_match match);

#ifdef __cplusplus
}
#endif
#endif
