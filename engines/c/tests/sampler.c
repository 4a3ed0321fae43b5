/* Tries every type of field, every notice and every error. It takes a server's address and a replay of the sampler. */
#include "sampler.h"

#include "check.h"

static foretick_match match;
static foretick_frame frame;
static foretick_notice notice;
static sampler_Sample input;

static void update(void) {
    next_frame();
    OK(foretick_update(match, &input, &frame));
}

static void await(uint32_t type) {
    for (notice.type = FORETICK_NONE; notice.type != type;) {
        OK(foretick_poll(match, &notice));
        if (notice.type == FORETICK_NONE) update();
    }
}

static bool fails(foretick_result result, foretick_result with, const char *words) {
    return result == with && strstr(foretick_error(), words);
}

static void join(const char *address, const char *room) {
    OK(foretick_join(FORETICK_BUILD, &(foretick_options){.address = address, .room = room, .link = "wifi"}, &match));
    await(FORETICK_MAP_CHANGED);
}

static void every_type_comes_back_as_it_went(void) {
    input = (sampler_Sample){
        .throw_ = true, .stick = {0.5f, -2}, .type = sampler_Gear_High, .serial = UINT64_MAX - 1, .count = 4000000000,
        .short_ = -7, .cells = {{1, -2}, {3, 4}}, .turn = {0, 1, 0, 0}, .target = {true, 0.25}, .pair = {200, true},
    };
    await(FORETICK_EFFECT);
    CHECK(notice.has_entity && !strcmp(notice.json, "{\"count\":4000000000}") && notice.json_length == 20);
    const sampler_Entity *me = NULL;
    while (!me || me->state.Echo.sample.stick.y != -2) {
        update();
        me = NULL;
        for (uint32_t at = 0; at < frame.entity_count; at++) {
            if (frame.entities[at].id == notice.entity) me = &frame.entities[at];
        }
    }
    sampler_Sample echo = me->state.Echo.sample;
    CHECK(me->kind == sampler_Kind_Echo && me->player == frame.player && !me->has_position);
    CHECK(echo.throw_ && echo.stick.x == 0.5f && echo.type == sampler_Gear_High && echo.serial == UINT64_MAX - 1);
    CHECK(echo.count == 4000000000 && echo.short_ == -7 && echo.cells[0].y == -2 && echo.cells[1].x == 3);
    CHECK(echo.turn.y > 0.99f && echo.target.is_some && echo.target.value == 0.25 && echo.pair._0 == 200 && echo.pair._1);
}

static void a_match_goes_to_another_map_and_ends(void) {
    const char *json;
    OK(foretick_send(match, "\"Stun\""));
    await(FORETICK_CANCELLED);
    OK(foretick_send(match, "{\"Say\": \"é\\u0000\"}"));
    await(FORETICK_SHARED);
    CHECK(notice.owner == FORETICK_OWNER_PLAYER && notice.player == frame.player && !strcmp(notice.name, "Motto"));
    OK(foretick_shared(match, notice.owner, notice.player, notice.name, &json));
    CHECK(!strcmp(json, "\"é\\u0000\"") && !strcmp(json, notice.json));

    OK(foretick_send(match, "{\"Move\": 2}"));
    await(FORETICK_MAP_CHANGED);
    OK(foretick_setup(match, &json));
    CHECK(!strcmp(json, "2"));
    while (frame.entity_count != 4) update();
    const sampler_Entity *mote = &frame.entities[1];
    CHECK(frame.entities[0].kind == sampler_Kind_Marker && mote->kind == sampler_Kind_Mote && mote->has_rotation);
    CHECK(mote->has_position && mote->position.x == mote->state.Mote.at.x && mote->position.z == mote->state.Mote.at.z);

    OK(foretick_send(match, "\"Kick\""));
    while (frame.phase != FORETICK_ENDED) update();
    CHECK(!strcmp(frame.reason, "Kicked") && strstr(frame.message, "as you asked"));
    CHECK(foretick_send(match, "\"Kick\"") == FORETICK_ERROR_REFUSED);
}

static void a_mistake_is_an_error(void) {
    const foretick_result wrong = FORETICK_ERROR_ARGUMENT;
    foretick_match other = 0;
    const char *json;
    CHECK(fails(foretick_join(FORETICK_BUILD + 1, &(foretick_options){0}, &other), FORETICK_ERROR_BUILD, "another build"));
    CHECK(fails(foretick_replay(0, "file", &other), FORETICK_ERROR_BUILD, "another build"));
    CHECK(fails(foretick_join(FORETICK_BUILD, &(foretick_options){.link = "4g"}, &other), wrong, "wifi, mobile"));
    CHECK(fails(foretick_join(FORETICK_BUILD, &(foretick_options){.name = "\xff"}, &other), wrong, "`name` is not UTF-8"));
    CHECK(fails(foretick_join(FORETICK_BUILD, NULL, &other), wrong, "`options` is null"));
    CHECK(fails(foretick_replay(FORETICK_BUILD, NULL, &other), wrong, "`file` is null"));
    CHECK(fails(foretick_replay(FORETICK_BUILD, "file", NULL), wrong, "`match` is null") && other == 0);
    CHECK(fails(foretick_update(match, NULL, &frame), wrong, "`input` is null"));
    CHECK(fails(foretick_update(match, &input, NULL), wrong, "`frame` is null"));
    CHECK(fails(foretick_update(match, &(sampler_Sample){.type = 2}, &frame), wrong, "2 for a Gear"));
    CHECK(foretick_poll(match, NULL) == wrong && foretick_send(match, NULL) == wrong);
    CHECK(foretick_setup(match, NULL) == wrong && foretick_figures(match, NULL) == wrong);
    CHECK(foretick_shared(match, 0, 0, NULL, &json) == wrong && foretick_shared(match, 3, 0, "Motto", &json) == wrong);
    CHECK(fails(foretick_send(match, "{"), wrong, "not JSON"));
    CHECK(fails(foretick_send(match, "\"Sing\""), FORETICK_ERROR_REFUSED, "`Say`, `Stun`, `Move`, `Kick`"));
    OK(foretick_close(match));
    CHECK(fails(foretick_poll(match, &notice), wrong, "no match") && foretick_close(match) == wrong);
}

static void a_panic_costs_only_its_match(void) {
    input.panic = true;
    foretick_result result;
    while ((result = foretick_update(match, &input, &frame)) == FORETICK_OK) next_frame();
    CHECK(fails(result, FORETICK_ERROR_PANIC, "as you asked") && foretick_poll(match, &notice) == FORETICK_ERROR_PANIC);
    OK(foretick_close(match));
    input.panic = false;
}

static void a_replay_seeks_and_a_missing_one_says_so(const char *file) {
    OK(foretick_replay(FORETICK_BUILD, file, &match));
    await(FORETICK_MAP_CHANGED);
    OK(foretick_seek(match, 0.5, 0));
    update();
    CHECK(frame.replay_seconds == 0.5 && frame.replay_duration > 0.5 && frame.entity_count >= 255 && frame.player == 0);
    OK(foretick_close(match));

    OK(foretick_replay(FORETICK_BUILD, "missing.replay", &match));
    while (frame.phase != FORETICK_ENDED) update();
    CHECK(strstr(frame.message, "cannot play missing.replay"));
    OK(foretick_close(match));
}

int main(int count, char **arguments) {
    CHECK(count == 3);
    join(arguments[1], "c");
    every_type_comes_back_as_it_went();
    a_match_goes_to_another_map_and_ends();
    a_mistake_is_an_error();
    join(arguments[1], "c-panic");
    a_panic_costs_only_its_match();
    a_replay_seeks_and_a_missing_one_says_so(arguments[2]);
}
