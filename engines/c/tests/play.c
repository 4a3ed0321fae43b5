/* Plays the bundled game, or with -DCARS the tutorial's, among bots. It takes the server's address. */
#ifdef CARS
#include "cars.h"
typedef cars_Entity Entity;
typedef cars_Figures Figures;
static cars_Controls input = {.throttle = 1, .steer = 0.3f};
static const char *sent = "{\"player\": 1, \"seconds\": 1}", *awaited = "\"seconds\"";
#else
#include "arena.h"
typedef arena_Entity Entity;
typedef arena_Figures Figures;
static arena_Input input = {.walk.movement.y = 1};
static const char *sent = "{\"Chat\": {\"name\": \"\", \"text\": \"from C\"}}", *awaited = "from C";
#endif

#include <math.h>

#include "check.h"

int main(int count, char **arguments) {
    CHECK(count == 2);
    foretick_match match;
    foretick_frame frame;
    OK(foretick_join(FORETICK_BUILD, &(foretick_options){.address = arguments[1], .link = "mobile"}, &match));
    do {
        next_frame();
        OK(foretick_update(match, &input, &frame));
    } while (frame.phase == FORETICK_JOINING);
    CHECK(frame.phase == FORETICK_PLAYING && frame.progress == 1);
    OK(foretick_send(match, sent));

    /* Of a bot, and of this player. */
    Entity starts[2] = {0};
    bool moved[2] = {0}, heard = false;
    for (int frames = 0; !(moved[0] && moved[1] && heard && frames > 120); frames++) {
        next_frame();
#ifndef CARS
        input.walk.yaw += 0.5f;
#endif
        OK(foretick_update(match, &input, &frame));
        CHECK(frame.phase != FORETICK_ENDED);
        for (const Entity *entity = frame.entities; entity < frame.entities + frame.entity_count; entity++) {
            bool is_mine = entity->player == frame.player;
            /* The two bots joined first. */
            if (entity->kind != 0 || !(is_mine || entity->player == 1)) continue;
            Entity *start = &starts[is_mine];
            if (!start->player || start->teleports != entity->teleports) *start = *entity;
            moved[is_mine] |= hypot(entity->position.x - start->position.x, entity->position.z - start->position.z) > 3;
        }
        foretick_notice notice;
        do {
            OK(foretick_poll(match, &notice));
            heard |= notice.type == FORETICK_EVENT && strstr(notice.json, awaited);
        } while (notice.type != FORETICK_NONE);
    }
    Figures figures;
    OK(foretick_figures(match, &figures));
    CHECK(figures.rtt_ms > 100 && figures.desyncs == 0);
    OK(foretick_close(match));
}
