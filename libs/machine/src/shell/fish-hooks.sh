# This is fish. Bestir has it read after the user's own configuration.

set --erase BESTIR_FISH_HOOKS

if set --query BESTIR_RETURN_TO
    test "$PWD" = "$BESTIR_RETURN_TO"; or builtin cd $BESTIR_RETURN_TO
    set --erase BESTIR_RETURN_TO
end

function __bestir_prompt --on-event fish_prompt
    printf '\e]7;file://%s\a' (string escape --style=url -- $PWD)
    printf '\e]633;P;Bestir=prompt\a'
end

function __bestir_before_command --on-event fish_preexec
    set --local line_length_max 65536
    set --local line (string sub --length $line_length_max -- $argv[1] | string collect)
    printf '\e]633;E;%s\a' (string escape --style=url -- "$line" | string replace --all % '\x')
end
