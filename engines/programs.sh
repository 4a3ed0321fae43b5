# Sourced by .ci/engines and engines/frame-cost, from the root. It builds and runs the programs that use the adapters.
# $built is the folder into which cargo has built them.

source .ci/engine-tools
need gcc gcc
need g++ g++
need mono mono-runtime libmono-system-core4.0-cil
need_dotnet
need_godot

work=$(mktemp -d)
started=()
trap 'kill ${started[@]+"${started[@]}"} 2>/dev/null; wait; rm -rf "$work"' EXIT
export LD_LIBRARY_PATH=$built/examples

# Takes the name of a variable and a server's command. It starts the server, and sets the variable to its address.
serve() {
    "${@:2}" server --listen 127.0.0.1:0 --seconds 1800 --json > "$work/$1.log" 2> "$work/$1.errors" &
    started+=($!)
    for _ in $(seq 600); do
        printf -v "$1" %s "$(sed -n 's/.*"address":"\([^"]*\)".*/\1/p' "$work/$1.log")"
        [ -z "${!1}" ] || return 0
        sleep 0.1
    done
    cat "$work/$1.errors" >&2
    exit 1
}

for game in arena cars sampler; do
    "$built/foretick-bindings" "$built/examples/lib$game.so" "$work" >/dev/null
done

# Takes a program's name, a game and more flags. It compiles $work/program.
compile_c() {
    gcc -std=c11 -O2 -Wall -Wextra -Wpedantic -Wconversion -Werror -fanalyzer -I "$work" "engines/c/tests/$1.c" "${@:3}" \
        -L "$built/examples" "-l$2" -lm -o "$work/program"
}

# The same C# 9, with the wrappers, for .NET and for Mono. Mono's own compiler is too old for it.
cp -r engines/c/tests/csharp "$work"
cp "$work"/*.cs "$work/csharp"
dotnet build "$work/csharp" --configuration Release --output "$work/dotnet" --verbosity quiet --disable-build-servers >&2
sdk=$(dotnet --list-sdks | sed -n '$s/\(.*\) \[\(.*\)\]/\2\/\1/p')
dotnet "$sdk/Roslyn/bincore/csc.dll" -nologo -langversion:9 -optimize -warnaserror -nostdlib -out:"$work/mono.exe" \
    -r:/usr/lib/mono/4.5/{mscorlib,System,System.Core}.dll "$work"/csharp/*.cs

# Takes a game, a script and its arguments. It runs the script in a project that has that game's extension.
run_godot() {
    local project=$work/godot-$1
    mkdir -p "$project/.godot"
    cp engines/godot/tests/*.gd "$project"
    touch "$project/project.godot"
    sed "s|res://../../target/debug|$built|; s|godot_arena|godot_$1|" engines/godot/demo/arena.gdextension > "$project/game.gdextension"
    # The editor would write this.
    echo res://game.gdextension > "$project/.godot/extension_list.cfg"
    timeout 300 godot --headless --no-header --path "$project" --script "$2.gd" -- "${@:3}"
}
