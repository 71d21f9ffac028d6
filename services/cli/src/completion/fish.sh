# In ~/.config/fish/config.fish: bestir completion fish | source
function __bestir_complete
    set --local words (commandline --current-process --tokenize --cut-at-cursor)
    set --erase words[1]
    set --local current (commandline --current-token --cut-at-cursor)
    set --local lines (command bestir __complete -- $words "$current" 2>/dev/null)
    set --local flag (string match --regex -- '^--[^=]*=' "$current")
    set --local value (string replace --regex -- '^--[^=]*=' '' "$current")
    switch "$lines[1]"
        case files
            set lines (__fish_complete_path "$value")
        case folders
            set lines (__fish_complete_directories "$value")
        case '*'
            set lines $lines[2..]
    end
    for line in $lines
        printf '%s%s\n' "$flag" $line
    end
end
complete --command bestir --erase
complete --command bestir --no-files --arguments '(__bestir_complete)'
