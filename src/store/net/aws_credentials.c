/* aws_credentials.c: the chain of places where AWS's own tools look, in their order. */
#include "store/location.h"
#include "store/net/aws.h"
#include "store/net/tokens.h"

enum { DEEPEST_PROFILE = 8 };

#define OPTION(name) (bucket->options->of[LC_OPT_AWS_##name])
#define IS_GIVEN(name) (bucket->options->is_given[LC_OPT_AWS_##name])

/* ---- The shared files ---- */

static bool names_profile(lc_str section, const char *name, bool is_config)
{
    if (is_config && lc_str_starts_with(section, "profile "))
        return lc_str_is(lc_str_trim((lc_str){section.data + 8, section.size - 8}), name);
    return lc_str_is(section, name) && (!is_config || strcmp(name, "default") == 0);
}

static lc_status read_section(lc_ctx *cx, const char *text, const char *name, bool is_config,
                              lc_arena *arena, lc_pairs *out)
{
    for (bool is_inside = false, is_nested = false; text && *text;) {
        size_t size = strcspn(text, "\n");
        bool is_indented = *text == ' ' || *text == '\t';
        lc_str line = lc_str_trim((lc_str){text, size});
        text += size + (text[size] == '\n');
        if (!line.size || strchr("#;", *line.data) || (is_nested && is_indented))
            continue;
        const char *end = memchr(line.data, *line.data == '[' ? ']' : '=', line.size);
        size_t before = end ? (size_t)(end - line.data) : 0;
        is_nested = end && *end == '=' && before + 1 == line.size;
        if (end && *end == ']') {
            is_inside =
                names_profile(lc_str_trim((lc_str){line.data + 1, before - 1}), name, is_config);
        } else if (end && is_inside && !is_nested) {
            lc_pair pair;
            TRY(lc_arena_text(cx, arena, lc_str_trim((lc_str){line.data, before}), &pair.key));
            TRY(lc_arena_text(cx, arena, lc_str_trim((lc_str){end + 1, line.size - before - 1}),
                              &pair.value));
            TRY(LC_ARENA_PUSH(cx, arena, out, pair));
        }
    }
    return LC_OK;
}

lc_status lc_aws_read_profile(lc_ctx *cx, const lc_bucket *bucket, const char *name,
                              lc_arena *arena, lc_pairs *out)
{
    name = name ? name : OPTION(PROFILE) ? OPTION(PROFILE) : "default";
    for (int is_config = 1; is_config >= 0; is_config--) {
        const char *path = is_config ? OPTION(CONFIG_FILE) : OPTION(CREDENTIALS_FILE), *text;
        if (!path)
            TRY(lc_home_path(cx, arena, is_config ? ".aws/config" : ".aws/credentials", &path));
        TRY(lc_read_local(cx, arena, path, true, &text));
        TRY(read_section(cx, text, name, is_config, arena, out));
    }
    return LC_OK;
}

/* ---- Services that give keys ---- */

static lc_status take_keys(lc_ctx *cx, const lc_node *keys, const char *source, lc_credentials *out)
{
    const char *token = lc_node_text(keys, "SessionToken") ?: lc_node_text(keys, "Token");
    const char *expiry = lc_node_text(keys, "Expiration");
    TRY(lc_arena_copy(cx, &out->arena, lc_node_text(keys, "AccessKeyId"), &out->id));
    TRY(lc_arena_copy(cx, &out->arena, lc_node_text(keys, "SecretAccessKey"), &out->secret));
    TRY(lc_arena_copy(cx, &out->arena, token, &out->token));
    out->source = source;
    out->may_change = true;
    out->expires = 0;
    if (!out->id || !out->secret ||
        (expiry && !lc_parse_web_time(lc_str_of(expiry), &out->expires)))
        return LC_FAIL(cx, STORE_CREDENTIALS, "the reply of %s has no usable keys", source);
    return LC_OK;
}

typedef struct {
    const char *arn, *session, *external_id;
    const char *token_file; /* of a web identity; without one, `out` signs the request */
} role;

static lc_status assume_role(lc_ctx *cx, lc_bucket *bucket, role wanted, lc_credentials *out)
{
    SCOPED_BLOCK lc_request *request = NULL;
    char region[LC_REGION_SIZE];
    const char *endpoint = OPTION(STS_ENDPOINT), *token = NULL, *source;
    const lc_node *reply;
    lc_aws_region(bucket, region);
    if (!endpoint && !bucket->is_vendors) /* a store of one's own is its own token service */
        TRY(lc_arena_text(cx, &out->arena, lc_location_root(bucket->url), &endpoint));
    if (!endpoint)
        TRY(lc_arena_printf(cx, &out->arena, &endpoint, "https://sts.%s.%s", region,
                            lc_aws_domain(region)));
    if (wanted.token_file)
        TRY(lc_read_local(cx, &out->arena, wanted.token_file, false, &token));
    TRY(lc_arena_printf(cx, &out->arena, &source, "the role %s", wanted.arn));
    TRY(lc_token_request(cx, bucket, "POST", endpoint, "/", &request));
    lc_pair form[] = {
        {"Action", token ? "AssumeRoleWithWebIdentity" : "AssumeRole"},
        {"Version", "2011-06-15"},
        {"RoleArn", wanted.arn},
        {"RoleSessionName", wanted.session ?: OPTION(SESSION_NAME) ?: "lochan"},
        {"DurationSeconds", "3600"},
        {"ExternalId", wanted.external_id},
        {"WebIdentityToken", token},
    };
    lc_token_form(cx, request, form, LC_COUNT(form), token ?: out->token);
    if (!token)
        TRY(lc_aws_sign(cx, out, "sts", region, true, request));
    TRY(lc_token_call(cx, bucket, request, source, &reply));
    return take_keys(cx,
                     lc_node_find(reply, token ? "AssumeRoleWithWebIdentityResult/Credentials"
                                               : "AssumeRoleResult/Credentials"),
                     source, out);
}

/* Plain HTTP may carry a container's keys only within the machine. */
static bool is_container_host(lc_str host)
{
    return lc_str_is(host, "localhost") || lc_str_is(host, "[::1]") ||
           lc_str_is(host, "[fd00:ec2::23]") || lc_str_is(host, "169.254.170.2") ||
           lc_str_is(host, "169.254.170.23") ||
           (lc_str_starts_with(host, "127.") && strspn(host.data, "0123456789.") >= host.size);
}

static lc_status ask_container(lc_ctx *cx, lc_bucket *bucket, lc_credentials *out)
{
    static const char source[] = "the container's role";
    SCOPED_BLOCK lc_request *request = NULL;
    const char *path = OPTION(CONTAINER_PATH), *token = OPTION(CONTAINER_TOKEN);
    const lc_node *reply;
    if (!path && !OPTION(CONTAINER_URL))
        return LC_FAIL(cx, STORE_CREDENTIALS, "no endpoint is set for %s", source);
    if (path && !lc_may_ask_metadata(bucket))
        return LC_FAIL(cx, STORE_CREDENTIALS, "metadata_lookups is off, which rules out %s",
                       source);
    if (OPTION(CONTAINER_TOKEN_FILE))
        TRY(lc_read_local(cx, &out->arena, OPTION(CONTAINER_TOKEN_FILE), false, &token));
    TRY(lc_token_request(cx, bucket, "GET", path ? "http://169.254.170.2" : OPTION(CONTAINER_URL),
                         path ? path : "", &request));
    request->is_local = is_container_host(lc_url_host(request->origin));
    request->secret = token;
    lc_request_header(cx, request, "authorization", token);
    TRY(lc_token_call(cx, bucket, request, source, &reply));
    return take_keys(cx, reply, source, out);
}

static const char instance[] = "the instance's role";

/* A PUT asks for a session, and a GET uses one. */
static lc_status ask_metadata(lc_ctx *cx, lc_bucket *bucket, const char *method, const char *path,
                              const char *session, lc_arena *arena, const char **out)
{
    SCOPED_BLOCK lc_request *request = NULL;
    TRY(lc_token_request(cx, bucket, method, OPTION(METADATA_ENDPOINT) ?: "http://169.254.169.254",
                         path, &request));
    request->is_local = true;
    lc_request_header(cx, request, "x-aws-ec2-metadata-token", session);
    lc_request_header(cx, request, "x-aws-ec2-metadata-token-ttl-seconds",
                      *method == 'P' ? "600" : NULL);
    TRY(lc_token_call(cx, bucket, request, instance, NULL));
    return lc_arena_text(cx, arena, lc_str_trim(lc_reply_body(request)), out);
}

static lc_status ask_instance(lc_ctx *cx, lc_bucket *bucket, lc_credentials *out)
{
    static const char roles[] = "/latest/meta-data/iam/security-credentials/";
    SCOPED(lc_arena) arena = {0};
    const char *session = NULL, *text, *path;
    const lc_node *reply;
    if (!lc_may_ask_metadata(bucket) ||
        lc_option_flag(bucket->options, LC_OPT_AWS_METADATA_DISABLED, false))
        return LC_FAIL(cx, STORE_CREDENTIALS, "look-ups of %s are switched off", instance);
    lc_status status = ask_metadata(cx, bucket, "PUT", "/latest/api/token", NULL, &arena, &session);
    if (status != LC_IO || !lc_option_flag(bucket->options, LC_OPT_AWS_IMDSV1, false))
        TRY(status);
    TRY(ask_metadata(cx, bucket, "GET", roles, session, &arena, &text));
    TRY(lc_arena_printf(cx, &arena, &path, "%s%.*s", roles, (int)strcspn(text, "\r\n"), text));
    TRY(ask_metadata(cx, bucket, "GET", path, session, &arena, &text));
    TRY(lc_document_parse(cx, &arena, lc_str_of(text), &reply));
    return take_keys(cx, reply, instance, out);
}

static lc_status run_process(lc_ctx *cx, const char *command, lc_credentials *out)
{
    static const char source[] = "the profile's credential_process";
    const lc_node *reply;
    TRY(lc_token_run(cx, command, source, &out->arena, &reply));
    return take_keys(cx, reply, source, out);
}

/* ---- The chain ---- */

static lc_status take_options(lc_ctx *cx, const lc_bucket *bucket, lc_credentials *out)
{
    bool is_given = IS_GIVEN(KEY_ID) || IS_GIVEN(SECRET);
    if (!OPTION(KEY_ID) || !OPTION(SECRET))
        return LC_FAIL(cx, STORE_CREDENTIALS,
                       "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY must be set together");
    out->id = OPTION(KEY_ID);
    out->secret = OPTION(SECRET);
    /* A token from the environment belongs to the keys there. */
    out->token = is_given && !IS_GIVEN(TOKEN) ? NULL : OPTION(TOKEN);
    out->source = is_given ? "the storage options" : "the environment";
    return LC_OK;
}

static lc_status use_profile(lc_ctx *cx, lc_bucket *bucket, const char *name, int depth,
                             lc_credentials *out);

static lc_status use_role_source(lc_ctx *cx, lc_bucket *bucket, const char *name,
                                 const lc_pairs *profile, int depth, lc_credentials *out)
{
    const char *other = lc_pairs_get(profile, "source_profile");
    lc_str source = lc_str_of(lc_pairs_get(profile, "credential_source") ?: "");
    if (other && depth < DEEPEST_PROFILE)
        return use_profile(cx, bucket, other, depth + 1, out);
    if (lc_str_is_word(source, "Environment"))
        return take_options(cx, bucket, out);
    if (lc_str_is_word(source, "EcsContainer"))
        return ask_container(cx, bucket, out);
    if (lc_str_is_word(source, "Ec2InstanceMetadata"))
        return ask_instance(cx, bucket, out);
    return LC_FAIL(cx, STORE_CREDENTIALS, "the role of the AWS profile \"%s\" has no source", name);
}

/* Leaves `out` empty for a default profile that has nothing. */
static lc_status use_profile(lc_ctx *cx, lc_bucket *bucket, const char *name, int depth,
                             lc_credentials *out)
{
    lc_pairs profile = {0};
    TRY(lc_aws_read_profile(cx, bucket, name, &out->arena, &profile));
    role wanted = {lc_pairs_get(&profile, "role_arn"), lc_pairs_get(&profile, "role_session_name"),
                   lc_pairs_get(&profile, "external_id"),
                   lc_pairs_get(&profile, "web_identity_token_file")};
    const char *id = lc_pairs_get(&profile, "aws_access_key_id");
    const char *secret = lc_pairs_get(&profile, "aws_secret_access_key");
    if (wanted.arn && !(depth && id)) { /* as another's source, a profile's own keys come first */
        if (!wanted.token_file)
            TRY(use_role_source(cx, bucket, name, &profile, depth, out));
        return assume_role(cx, bucket, wanted, out);
    }
    if (id && secret) {
        out->id = id;
        out->secret = secret;
        out->token = lc_pairs_get(&profile, "aws_session_token");
        out->may_change = true;
        return lc_arena_printf(cx, &out->arena, &out->source, "the AWS profile \"%s\"", name);
    }
    if (lc_pairs_get(&profile, "credential_process"))
        return run_process(cx, lc_pairs_get(&profile, "credential_process"), out);
    if (lc_pairs_get(&profile, "sso_session") || lc_pairs_get(&profile, "sso_start_url"))
        return lc_hint(cx,
                       LC_FAIL(cx, STORE_CREDENTIALS,
                               "the AWS profile \"%s\" signs in by SSO, which is not supported",
                               name),
                       "Use another profile with: credential_process = aws configure "
                       "export-credentials --profile %s --format process",
                       name);
    if (depth || (!profile.count && strcmp(name, "default") != 0))
        return LC_FAIL(cx, STORE_CREDENTIALS, "there are no credentials in an AWS profile \"%s\"",
                       name);
    return LC_OK;
}

/* What the storage options ask for comes before anything in the environment. */
static lc_status find_first(lc_ctx *cx, lc_bucket *bucket, lc_credentials *out)
{
    bool has_keys = IS_GIVEN(KEY_ID) || IS_GIVEN(SECRET) ||
                    ((OPTION(KEY_ID) || OPTION(SECRET)) && !IS_GIVEN(PROFILE) &&
                     !IS_GIVEN(WEB_TOKEN_FILE) && !IS_GIVEN(CONTAINER_URL));
    if (has_keys)
        return take_options(cx, bucket, out);
    if (OPTION(WEB_TOKEN_FILE) && (IS_GIVEN(WEB_TOKEN_FILE) || !IS_GIVEN(PROFILE))) {
        if (!OPTION(WEB_ROLE))
            return LC_FAIL(cx, STORE_CREDENTIALS, "a web identity needs AWS_ROLE_ARN");
        return assume_role(cx, bucket,
                           (role){OPTION(WEB_ROLE), .token_file = OPTION(WEB_TOKEN_FILE)}, out);
    }
    if (!IS_GIVEN(CONTAINER_URL))
        TRY(use_profile(cx, bucket, OPTION(PROFILE) ?: "default", 0, out));
    if (out->id)
        return LC_OK;
    if (OPTION(CONTAINER_PATH) || OPTION(CONTAINER_URL))
        return ask_container(cx, bucket, out);
    lc_status status = ask_instance(cx, bucket, out);
    return status ? lc_fail_no_credentials(cx, status, "AWS",
                                           "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
                                           "AWS_PROFILE.")
                  : LC_OK;
}

lc_status lc_aws_find_credentials(lc_ctx *cx, lc_bucket *bucket, lc_credentials *out)
{
    const char *arn = OPTION(ASSUME_ROLE);
    if (!arn && IS_GIVEN(WEB_ROLE) && !OPTION(WEB_TOKEN_FILE))
        arn = OPTION(WEB_ROLE);
    TRY(find_first(cx, bucket, out));
    return arn ? assume_role(cx, bucket, (role){arn}, out) : LC_OK;
}
