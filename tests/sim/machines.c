#include "machines.h"

#include "actors/master_host.h"
#include "actors/native_client.h"
#include "actors/spark_driver.h"
#include "actors/spark_worker.h"
#include "actors/worker_host.h"
#include "invariants/promises.h"
#include "proto/store.h"
#include "world/network.h"
#include "world/zookeeper.h"

static const struct {
    void (*start)(struct machine *machine);
    char letter;
    bool is_daemon;
} roles[] = {
    [HOSTS_MASTER] = {master_host_start, 'm', true},
    [HOSTS_ZOOKEEPER] = {zookeeper_start, 'z', true},
    [HOSTS_NATIVE_WORKER] = {worker_host_start, 'w', true},
    [HOSTS_SPARK_WORKER] = {spark_worker_start, 's', true},
    [HOSTS_NATIVE_CLIENT] = {native_client_start, 'c', false},
    [HOSTS_SPARK_DRIVER] = {spark_driver_start, 'd', false},
};

static void set_power(struct machine *machine, bool off)
{
    machine->powered_off = off;
    network_on_paths_changed(machine->world);
    zookeeper_on_paths_changed(machine->world->zookeeper);
}

static void start_next(void *owner)
{
    struct machine *machine = owner;
    if (machine->powered_off)
        set_power(machine, false);
    if (roles[machine->role].is_daemon || !machine->world->faults_stopped)
        roles[machine->role].start(machine);
}

void machine_power_off(struct machine *machine)
{
    machine->powered_off = true;
    node_end(machine->node, "its machine loses power");
    set_power(machine, true);
}

static struct machine *add_machine(struct world *world, enum machine_role role, unsigned number)
{
    struct machine *machine = WORLD_NEW(world, struct machine);
    *machine = (struct machine){
        .world = world,
        .role = role,
        .bit = (machine_set)1 << world->machines->len,
        .start_next = world_alarm(world, NULL, start_next, machine),
    };
    if (world->scenario.has_nat && role != HOSTS_MASTER && role != HOSTS_ZOOKEEPER)
        machine->inbound =
            RNG_PICK(&world->rng, INBOUND_OPEN, INBOUND_REFUSED, INBOUND_REFUSED, INBOUND_DROPPED);
    g_snprintf(machine->name, sizeof machine->name, "%c%u", roles[role].letter, number);
    g_ptr_array_add(world->machines, machine);
    return machine;
}

static void add_machines(struct world *world, enum machine_role role, unsigned count)
{
    for (unsigned number = 1; number <= count; number++)
        alarm_set_in(&add_machine(world, role, number)->start_next,
                     rng_magnitude(&world->rng, 200));
}

static void plant_foreign_record(struct world *world)
{
    enum folder folder = rng_between(&world->rng, 0, FOLDER_COUNT - 1);
    g_autofree char *parent = g_strconcat(STORE_ROOT "/", folder_name(folder), NULL);
    g_autofree char *path = g_strconcat(parent, "/" FOREIGN_ID, NULL);
    g_autoptr(GBytes) data = rng_one_in(&world->rng, 2)
                                 ? g_bytes_new_static("\xac\xed", 2)
                                 : pb_pack(PB(RecordHeader, .format = RECORD_FORMAT + 1));
    g_autoptr(GPtrArray) ops = zk_ops_new();
    zk_ops_add(ops, OP_CREATE, g_strdup(STORE_DIR), ANY_VERSION, NULL);
    zk_ops_add(ops, OP_CREATE, g_strdup(STORE_ROOT), ANY_VERSION, NULL);
    zk_ops_add(ops, OP_CREATE, g_steal_pointer(&parent), ANY_VERSION, NULL);
    zk_ops_add(ops, OP_CREATE, g_steal_pointer(&path), ANY_VERSION, data);
    znodes_multi(&world->zookeeper->znodes, ops, NULL);
}

void machines_create(struct world *world)
{
    const struct scenario *scenario = &world->scenario;
    add_machines(world, HOSTS_MASTER, scenario->masters);
    add_machines(world, HOSTS_NATIVE_WORKER, scenario->native_workers);
    add_machines(world, HOSTS_SPARK_WORKER, scenario->spark_workers);
    add_machines(world, HOSTS_NATIVE_CLIENT, scenario->native_clients);
    add_machines(world, HOSTS_SPARK_DRIVER, scenario->spark_drivers);
    start_next(add_machine(world, HOSTS_ZOOKEEPER, 1));
    world->zookeeper->on_applied = check_multi;
    world->on_message = note_message;
    if (scenario->has_foreign_records)
        plant_foreign_record(world);
}

struct node *machines_draw_process(struct world *world, machine_set among)
{
    struct node *drawn = NULL;
    unsigned seen = 0;
    FOR_EACH_VALUE (struct machine, machine, world->machines) {
        struct node *node = machine_process(machine);
        if (machine->bit & among && node && !node->paused && rng_one_in(&world->rng, ++seen))
            drawn = node;
    }
    return drawn;
}

machine_set machines_with_role(const struct world *world, enum machine_role role)
{
    machine_set set = 0;
    FOR_EACH_VALUE (struct machine, machine, world->machines)
        set |= machine->role == role ? machine->bit : 0;
    return set;
}
