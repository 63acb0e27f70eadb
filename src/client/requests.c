/* Turns the public calls into messages. */
#include "base/error.h"
#include "client/client.h"
#include "client/inputs.h"
#include "client/operations.h"

bool firesteel_register(struct firesteel *client, const struct firesteel_job *job)
{
    if (client->has_app)
        return fail_with(client_error(client), "this client has registered an app already");
    g_autoptr(Fs__ApplicationDescription) description =
        job_as_app(job, client->user, client_error(client));
    if (!description)
        return false;
    g_autofree char *token = client_new_token();
    session_register(client->session,
                     PB(RegisterApplication, .token = token, .description = description));
    client_carry_out(client);
    client->has_app = true;
    return true;
}

static char *app_id(const struct firesteel *client)
{
    return (char *)session_app_id(client->session);
}

static firesteel_request ask_as_app(struct firesteel *client, const void *body)
{
    if (app_id(client))
        return client_ask(client, body);
    fail_with(client_error(client), "the app is not registered yet");
    return 0;
}

firesteel_request firesteel_request_executors(struct firesteel *client, int32_t executors)
{
    Fs__Profile *profile = PB(Profile, .target = executors);
    return ask_as_app(client, PB(RequestExecutors, .app_id = app_id(client), .n_profiles = 1,
                                 .profiles = &profile));
}

firesteel_request firesteel_kill_executor(struct firesteel *client, uint32_t executor)
{
    return ask_as_app(client, PB(KillExecutors, .app_id = app_id(client), .n_executor_ids = 1,
                                 .executor_ids = &executor));
}

firesteel_request firesteel_unregister(struct firesteel *client)
{
    client->unregistered = app_id(client) != NULL;
    return ask_as_app(client, PB(UnregisterApplication, .app_id = app_id(client)));
}

firesteel_request client_submit(struct firesteel *client, const Fs__DriverDescription *description)
{
    g_autofree char *token = client_new_token();
    Fs__DriverDescription ours = *description;
    ours.user = client->user;
    return client_ask(client, PB(RequestSubmitDriver, .token = token, .description = &ours));
}

firesteel_request firesteel_submit(struct firesteel *client, const struct firesteel_job *job)
{
    g_autoptr(Fs__DriverDescription) description = job_as_driver(job, client_error(client));
    return description ? client_submit(client, description) : 0;
}

static firesteel_request ask_about(struct firesteel *client, const char *id,
                                   enum operation_kind kind)
{
    if (!id) {
        fail_with(client_error(client), "no id is given");
        return 0;
    }
    if (!check_text("the id", id, client_error(client)))
        return 0;
    firesteel_request request = operation_start(client->operations, kind, id);
    client_carry_out(client);
    return request;
}

firesteel_request firesteel_status(struct firesteel *client, const char *id)
{
    return ask_about(client, id, OPERATION_STATUS);
}

firesteel_request firesteel_result(struct firesteel *client, const char *id)
{
    return ask_about(client, id, OPERATION_RESULT);
}

firesteel_request firesteel_kill(struct firesteel *client, const char *id)
{
    return ask_about(client, id, OPERATION_KILL);
}
