/* What the parts of an import share. Options are gathered from the file; a framework turns them
 * into the keys of a job; and the job is checked and written. */
#ifndef INPUTS_LAUNCH_IMPORT_H
#define INPUTS_LAUNCH_IMPORT_H

#include "costmodel/integers.h"
#include "costmodel/job.h"
#include "inputs/launch/launch.h"
#include "inputs/launch/shell/shell.h"
#include "inputs/presets/catalogue.h"

enum { MAX_OPTIONS = 16384, MAX_OPTION_FILES = 2 * MAX_SHELL_FILES };

/* One of a framework's options, from whatever form it was written in. Names go without their
 * leading dashes, and with _ for -. */
typedef struct {
    const char *name;
    const char *spelled;
    const char *value;    /* its words, with spaces between; NULL for a bare switch */
    const char *doubt;    /* a mark, if only running would tell whether it is given */
    const char *replaced; /* an earlier value that differs */
    Origin origin;        /* without a file, it is searched for in the scripts */
    bool used;
} Option;

typedef struct Import Import;

/* A flag of meshplan's that sets `key` also overrides the framework's `option`, so that values
 * derived from the option, such as dp from tp, are derived from the flag. */
typedef struct {
    const char *key;
    const char *option;
} StandIn;

/* Lists end with NULL. A framework without logs, models or routers has NULL for their readers. */
typedef struct {
    const char *title;
    const char *expected;         /* the forms that it reads, for a file that is none of them */
    bool dashed;                  /* --name value, and not name=value */
    const char *const *landmarks; /* options by which the training command is known */
    const char *const *unpriced;  /* options that change time or memory, and have no job key */
    const StandIn *stand_ins;
    bool (*gather_log)(Import *import, const TextFile *file); /* false if the file is none */
    void (*gather)(Import *import, const TextFile *file);     /* from a script or a config */
    bool (*read_model)(Import *import, Model *model);         /* false if the options give none */
    void (*read_run)(Import *import);
    void (*read_routing)(Import *import); /* of a model with experts, wherever that came from */
} Framework;

extern const Framework MEGATRON_FRAMEWORK;
extern const Framework TORCHTITAN_FRAMEWORK;
extern const Framework MAXTEXT_FRAMEWORK;
extern const Framework ACCELERATE_FRAMEWORK;
extern const Framework DEEPSPEED_FRAMEWORK;

typedef struct Pin Pin;
struct Pin {
    const char *key;
    const char *option;
    const Pin *earlier;
};

/* A line of the script that could not be followed, and the options that rest on it. */
typedef struct Doubt Doubt;
struct Doubt {
    const char *place;
    NameSet names;
    Words spellings; /* one for each name */
    bool reported;
    Doubt *next;
};

struct Import {
    Reader *reader;
    Origin origin; /* of the user's own file */
    const LaunchSource *source;
    const Framework *framework;
    const TextFile *files[MAX_OPTION_FILES]; /* all that were read, the user's own first */
    int file_count;
    bool is_dump; /* the file lists every option, given or not */
    NameSet option_names;
    Option *options;             /* one for each name, and then one without a name */
    int mentions;                /* of options, with their repeats */
    const ShellTrace *trace;     /* NULL without a script */
    const ShellCommand *command; /* that trains; NULL if the script only sets options */
    int program;                 /* the place in it of the first word after the launcher's */
    const Variable *variables;   /* that the command sees */
    Doubt *doubts;
    Node *job;
    Node *hints; /* a job, from the comments that `meshplan export` writes */
    const Pin *pins;
    Words remarks;
    Words missing;
    Words ignored; /* the options that nothing asked for */
    /* As far as it is known: its model's layers and its cluster's level_count may be 0. Its pins
     * are those of the hints. */
    Job known;
    ParallelConfig config; /* the devices, 0 if unknown, and the degrees */
    bool devices_given;    /* by a flag */
};

/* options.c: an import that has no options yet. */
Import *new_import(Reader *reader, const TextFile *file);

/* A later value replaces an earlier. */
Option *option_add(Import *import, const char *spelled, const char *value, Origin origin);

/* The spelling without its leading dashes and marks, and with _ for -. */
char *option_name(Reader *reader, const char *spelled);

/* NULL if it is absent, or None. Asking for an option takes it off the list of the ignored;
 * option_peek() does not count as asking. */
const Option *option_find(Import *import, const char *name);
const Option *option_peek(const Import *import, const char *name);

/* The same, but None counts. */
Option *option_as_written(const Import *import, const char *name);

/* Each returns `absent` if the option is, and fails if its value is unknown or of another kind. */
const char *option_text(Import *import, const char *name, const char *absent);
bool option_on(Import *import, const char *name, bool absent);
double option_number(Import *import, const char *name, double least, double most, double absent);
int option_whole(Import *import, const char *name, int least, int most, int absent);

/* The first word, as Python may print it: torch.bfloat16, ['p2p'] or AttnBackend.auto. */
const char *option_word(Import *import, const char *name, const char *absent);
bool option_is(Import *import, const char *name, const char *word);

/* The word's place among the names. */
int option_choice(Import *import, const char *name, const char *const *names, int absent);

/* Whether it is there and not false, zero or empty, without failing if it is unknown. */
bool option_is_set(const Option *option);

/* Whether neither it nor its value holds anything that only running the script would tell. */
bool option_is_sure(const Option *option);

Origin option_origin(const Import *import, const char *name);
const char *option_spelling(const Import *import, const char *name);

/* An option that is absent is blamed on the file. A line that its value may rest on is named. */
_Noreturn void option_fail(Import *import, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* script.c: the options of the command that trains. */
void gather_script(Import *import, const TextFile *file);

/* The same, of an import that has its trace. */
void gather_trace(Import *import);

/* doubts.c: finds what rests on each line that the trace could not follow. */
void find_doubts(Import *import, const ShellSource *source);

/* Warns, once for each line, when an option that rests on it is asked for. */
void report_doubts(Import *import, const char *name);

/* FILE:LINE of a line that the option rests on, or NULL. */
const char *doubtful_place(const Import *import, const char *name);

/* Stands for the launcher's count among the names of options. */
#define LAUNCHED_DEVICES "the number of devices"

/* Lays the options that follow the file on the command line over those of the file. */
void gather_arguments(Import *import);

/* A config or a script that the user's file names; NULL if it cannot be found. */
const TextFile *open_named_file(Import *import, const char *path);

/* deepspeed.c */
#define DEEPSPEED_UNPRICED                                                                         \
    "zero_optimization.zero_hpz_partition_size", "zero_optimization.zero_quantized_weights",       \
        "zero_optimization.zero_quantized_gradients",                                              \
        "activation_checkpointing.partition_activations"
void gather_deepspeed_file(Import *import, const TextFile *file);

/* accelerate_files.c */
void gather_accelerate(Import *import, const TextFile *file);

/* Pins the sharding, the offload and the number formats. */
void read_zero(Import *import, const char *stage_option, const char *offload_option);

/* launch.c: a mapping of what `# meshplan:` comments would say, for a file that has no comments. */
void take_hints(Import *import, const Node *map);

/* dumps.c */
bool gather_megatron_dump(Import *import, const TextFile *file);
bool gather_torchtitan_log(Import *import, const TextFile *file);
bool gather_maxtext_dump(Import *import, const TextFile *file);
bool gather_trainer_log(Import *import, const TextFile *file);

/* configs.c: nested keys are joined by dots. */
void gather_tree(Import *import, const Node *map, const char *prefix);
void gather_toml(Import *import, const TextFile *file);

/* What the script writes to a file of this name, in whatever folder; NULL if it writes none. */
const char *written_text(const Import *import, const char *path);

/* The same as a config, without what only running the script would tell. */
const TextFile *written_file(Import *import, const char *path);

/* What follows blank lines, comments and a Markdown fence. */
const char *first_statement(const char *text);

/* hardware.c: sets the cluster and the devices, as far as they can be known. */
void read_launch_hardware(Import *import);

/* What the launcher and Slurm's options give; 0 if they do not say. */
double launched_devices(const Import *import);

/* Settles the devices and dp, once tp, cp and pp are set. The devices must be a multiple of
 * `multiple`, or with `exactly` equal to it. */
void fit_devices(Import *import, double multiple, bool exactly);

/* Pins `zero`, and as `shard` what is left of dp x cp beside the replicas. */
void pin_sharding(Import *import, int zero, const char *option, int replicas,
                  const char *replica_option);

/* Whether the hints place groups of the sizes that the options give. */
bool hints_match_degrees(Import *import);
void pin_hinted_placement(Import *import);

/* draft.c: `option` says where the value came from, or that it is the default; it may be NULL. */
void pin(Import *import, const char *key, const char *option, const char *value);
void pin_whole(Import *import, const char *key, const char *option, long long value);
/* Pins the degree that an option gives, and returns it. */
int pin_degree(Import *import, const char *key, const char *option, int absent);
void pin_flag(Import *import, const char *key, const char *option, bool value);
/* Pins a number that is above 0, unless a flag gives the key. */
void pin_unless_given(Import *import, const char *key, const char *option, double value);
void pin_split(Import *import, const char *option, const Split *split);
void pin_model(Import *import, const Model *model);

/* A comment at the top of the job, and with `warns` a warning too. */
void remark(Import *import, bool warns, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The job is incomplete without what `flag` gives. */
void note_missing(Import *import, const char *what, const char *flag);

/* Pins a count that is above 0, and otherwise notes it as missing unless a flag gives it. */
void pin_or_miss(Import *import, const char *key, const char *option, long long value,
                 const char *what, const char *flag);

void set_profile(Import *import, const char *profile, Origin origin);

/* Lays the flags for one section of the job over it; "" for all. */
void apply_flags(Import *import, const char *section);

/* The last value that a flag gives the key, or NULL. */
const Setting *find_setting(const Import *import, const char *key);

/* At most the first `most` of the words, with commas between. */
const char *list_words(Reader *reader, const Words *words, int most);

/* slow_settings.c */
void read_slow_settings(Import *import);

/* job_text.c */
const char *job_text(const Import *import);

/* megatron_model.c and maxtext_model.c */
bool read_megatron_model(Import *import, Model *model);
bool read_maxtext_model(Import *import, Model *model);

/* maxtext_settings.c: what costs nothing, once the shape is read. */
void read_maxtext_settings(Import *import, const char *block, Model *model);

/* maxtext_layers.c: if the model's layers must be listed, pins the whole of it and returns true. */
bool read_maxtext_layers(Import *import, const char *block, Model *model);

/* What MaxText counts as one layer of Gemma 2 is two. */
int maxtext_layers_in_a_block(Import *import);

/* torchtitan_config.c */
void gather_torchtitan(Import *import, const TextFile *file);

/* JAX's devices on one chip, which is what MaxText counts. */
static inline int devices_per_chip(const Import *import)
{
    return int_max(1, import->known.cluster.accelerator.devices_per_chip);
}

/* maxtext_mesh.c: pins the degrees, and where JAX lays them. */
void read_maxtext_mesh(Import *import);

/* A Python expression such as [0]*3+[1]*58, of at most MAX_LAYERS zeros and ones, as a string of
 * those digits. */
const char *option_layer_list(Import *import, const char *name);

/* A number for a period, or a list of the layers. Returns NULL for a number, which it stores. */
const char *option_frequency(Import *import, const char *name, int layers, int *period);

/* megatron_settings.c: positions, activation, norms, biases and the router. */
void read_megatron_settings(Import *import, Model *model);

/* megatron_blocks.c: the option that lists a hybrid's blocks, or NULL. */
const char *megatron_pattern_option(const Import *import);

/* Its symbols, one for each of the layers that it gives the model. */
const char *read_megatron_symbols(Import *import, Model *model);

/* Whether the model needs a pattern. Pinning one takes a hybrid's symbols, or NULL. */
bool megatron_lists_layers(const Import *import);
void pin_megatron_blocks(Import *import, Model *model, const char *hybrid);

/* megatron_features.c: the kernels, dropout and what else is in 8 bits. */
void read_megatron_features(Import *import);
void read_megatron_routing(Import *import);

/* Pins the modules that `selective` recomputes. Returns false if a job can name none of them. */
bool read_megatron_modules(Import *import, bool selective);

/* megatron_wrappers.c: gather_script(), and then the defaults of a program that wraps Megatron. */
void gather_megatron_script(Import *import, const TextFile *file);

/* megatron_stages.c: pins the chunks, the schedule and the layers of each chunk. */
void read_megatron_stages(Import *import, int pp);

#endif
