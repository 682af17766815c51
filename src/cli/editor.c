#include "cli/editor.h"

#include "cli/complete.h"
#include "cli/console.h"
#include "cli/signals.h"

#include <histedit.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

enum { HISTORY_ENTRIES = 1000, MOST_LISTED = 100 };

struct cli_editor {
    cli_run *run;
    EditLine *line;
    History *history;
    cli_text history_path;
    const cli_text *statement; /* during a read */
};

static cli_editor *editor_of(EditLine *line)
{
    cli_editor *editor = NULL;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *prompt(EditLine *line)
{
    return editor_of(line)->statement->size ? "   ...> " : "lochan> ";
}

/* Signals are handled here and not by libedit, which passes each on to the whole process group. */
static bool read_byte(EditLine *line, char *byte)
{
    while (!cli_wait_for_input()) {
        if (cli_is_interrupted())
            return false;
        /* The window changed, or we were suspended and the terminal's modes were reset. */
        el_set(line, EL_PREP_TERM, 0);
        el_set(line, EL_PREP_TERM, 1);
        el_resize(line);
        cli_show("\r");
        el_set(line, EL_REFRESH);
    }
    return read(STDIN_FILENO, byte, 1) == 1;
}

static int read_character(EditLine *line, wchar_t *character)
{
    mbstate_t state = {0};
    for (char byte = 0; read_byte(line, &byte);) {
        size_t size = mbrtowc(character, &byte, 1, &state);
        if (size == (size_t)-1)
            *character = 0xfffd;
        if (size != (size_t)-2)
            return 1;
    }
    *character = L'\0';
    return -1;
}

static void list_candidates(const cli_candidates *found)
{
    CLI_TEXT text = {0};
    size_t used = 0, width = cli_terminal_size(STDERR_FILENO).columns;
    for (size_t i = 0; i < found->count && i < MOST_LISTED; i++) {
        const char *word = found->words[i];
        size_t size = cli_text_escape(NULL, word, strlen(word)) + 2;
        bool starts_line = i == 0 || used + size > width;
        cli_text_put(&text, starts_line ? "\n" : "  ");
        cli_text_escape(&text, word, strlen(word));
        used = (starts_line ? 0 : used) + size;
    }
    cli_text_put(&text, found->count > MOST_LISTED ? "\n(and more)\n" : "\n");
    cli_show(text.bytes);
}

/* What every candidate starts with, in any letter case. */
static size_t shared_size(const cli_candidates *found)
{
    const char *first = found->words[0], *last = found->words[found->count - 1];
    size_t size = 0;
    while (first[size] && strncasecmp(first + size, last + size, 1) == 0)
        size++;
    while (size > 0 && (first[size] & 0xc0) == 0x80)
        size--;
    return size;
}

static void replace_word(EditLine *line, const char *typed, size_t typed_size, const char *word)
{
    int characters = 0;
    for (size_t i = 0; i < typed_size; i++)
        characters += (typed[i] & 0xc0) != 0x80;
    el_deletestr(line, characters);
    el_insertstr(line, word);
}

static unsigned char on_tab(EditLine *line, int key)
{
    (void)key;
    /* With more input right behind it, the tab was pasted. */
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0)
        return el_insertstr(line, "\t") ? CC_ERROR : CC_REFRESH;

    cli_editor *editor = editor_of(line);
    const LineInfo *info = el_line(line);
    CLI_TEXT text = {0};
    cli_text_append(&text, editor->statement->bytes, editor->statement->size);
    size_t cursor = text.size + (size_t)(info->cursor - info->buffer);
    cli_text_append(&text, info->buffer, (size_t)(info->lastchar - info->buffer));

    __attribute__((cleanup(cli_candidates_release))) cli_candidates found =
        cli_complete(editor->run, text.bytes, cursor);
    if (found.count == 0)
        return CC_ERROR;
    size_t size = shared_size(&found);
    if (found.count > 1 && size <= found.typed_size) {
        list_candidates(&found);
        return CC_REDISPLAY;
    }
    found.words[0][size] = '\0';
    replace_word(line, found.typed, found.typed_size, found.words[0]);
    return CC_REFRESH;
}

static void load_history(cli_editor *editor)
{
    const char *path = getenv("LOCHAN_HISTORY"), *home = getenv("HOME");
    if (path)
        cli_text_put(&editor->history_path, path);
    else if (home)
        cli_text_format(&editor->history_path, "%s/.lochan_history", home);

    HistEvent event;
    history(editor->history, &event, H_SETSIZE, HISTORY_ENTRIES);
    history(editor->history, &event, H_SETUNIQUE, 1);
    if (editor->history_path.size)
        history(editor->history, &event, H_LOAD, editor->history_path.bytes);
}

cli_editor *cli_editor_open(cli_run *run)
{
    /* SQL is UTF-8, and in any other locale libedit would mangle what is not ASCII. */
    if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        setlocale(LC_CTYPE, "C.UTF-8");

    cli_editor *editor = cli_allocate(1, sizeof *editor);
    EditLine *line = el_init("lochan", stdin, stderr, stderr);
    *editor = (cli_editor){.run = run, .line = line, .history = history_init()};
    if (!line || !editor->history) {
        cli_editor_close(editor);
        return NULL;
    }
    load_history(editor);
    el_set(line, EL_CLIENTDATA, editor);
    el_set(line, EL_PROMPT, prompt);
    el_set(line, EL_GETCFN, read_character);
    el_set(line, EL_HIST, history, editor->history);
    el_set(line, EL_EDITOR, "emacs");
    el_wset(line, EL_ADDFN, L"complete", L"Complete a word", on_tab);
    el_set(line, EL_BIND, "^I", "complete", NULL);
    el_set(line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(line, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    el_source(line, NULL);
    return editor;
}

void cli_editor_close(cli_editor *editor)
{
    if (editor->line)
        el_end(editor->line);
    if (editor->history)
        history_end(editor->history);
    cli_text_release(&editor->history_path);
    free(editor);
}

cli_line_status cli_editor_read(cli_editor *editor, cli_text *statement)
{
    editor->statement = statement;
    el_resize(editor->line);
    /* Before the prompt shows, or the first keys could reach a terminal that still edits lines. */
    el_set(editor->line, EL_PREP_TERM, 1);
    int size = 0;
    const char *line = el_gets(editor->line, &size);
    el_set(editor->line, EL_PREP_TERM, 0);
    if (cli_is_interrupted())
        return CLI_LINE_INTERRUPTED;
    if (!line)
        return CLI_LINE_END;
    cli_text_put(statement, line);
    return CLI_LINE_READ;
}

/* A storage option, a URL with a password, or a web URL with a query. */
static bool may_hold_secret(const char *text)
{
    for (const char *at = text; (at = strstr(at, "://"));) {
        bool is_web = (at - text >= 4 && strncasecmp(at - 4, "http", 4) == 0) ||
                      (at - text >= 5 && strncasecmp(at - 5, "https", 5) == 0);
        at += strlen("://");
        size_t user = strcspn(at, "@ \n");
        if ((at[user] == '@' && (is_web || memchr(at, ':', user))) ||
            (is_web && at[strcspn(at, "? \n")] == '?'))
            return true;
    }
    return strcasestr(text, "lochan.storage.") != NULL;
}

void cli_editor_remember(cli_editor *editor, const cli_text *statement)
{
    CLI_TEXT entry = {0};
    cli_text_append(&entry, statement->bytes, statement->size);
    while (entry.size > 0 && entry.bytes[entry.size - 1] == '\n')
        entry.bytes[--entry.size] = '\0';
    if (entry.size && may_hold_secret(entry.bytes))
        return;
    HistEvent event;
    history(editor->history, &event, H_ENTER, entry.bytes);
    if (editor->history_path.size)
        history(editor->history, &event, H_SAVE, editor->history_path.bytes);
}
