//! What the runtime's functions raise and reach, and which of the standard library's hide a call from the analysis.

use windrow_ir::Extern;

use crate::defined::is_distributed;

/// Something that code can do to the world outside its process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "`word` says it")]
pub enum Capability {
    Process,
    Network,
    ReadFiles,
    WriteFiles,
    Environment,
    Unmarshal,
    UnknownC,
}

impl Capability {
    /// Its name in reports.
    pub fn word(self) -> &'static str {
        [
            "process",
            "network",
            "read-files",
            "write-files",
            "environment",
            "unmarshal",
            "unknown-c",
        ][self as usize]
    }
}

/// What a C function does, beside computing.
pub struct Conduct {
    /// The exceptions that it may raise, by the names that they print with.
    pub raises: Vec<&'static str>,
    /// All that it can do with any arguments.
    pub capabilities: Vec<Capability>,
    /// If it opens a file: the argument with a list of flags, and the constructors among those that only read and only write.
    pub flags: Option<(usize, &'static [i64], &'static [i64])>,
}

/// Names without `caml_`. One that ends in `*` stands for all that start so.
const RAISES: [(&str, &str); 7] = [
    (
        "Failure",
        "int_of_string int32_of_string int64_of_string nativeint_of_string float_of_string input_value* marshal_data_size \
         output_value_to_buffer lex_engine new_lex_engine unix_inet_addr_of_string unix_map_file* re_replacement_text domain_spawn",
    ),
    (
        "Not_found",
        "sys_getenv sys_unsafe_getenv unix_getpw* unix_getgrgid unix_getgrnam unix_gethostby* unix_getprotoby* unix_getservby* \
         unix_getnameinfo",
    ),
    (
        "End_of_file",
        "ml_input_char ml_input_int input_value md5_chan",
    ),
    (
        "Sys_error",
        "sys_open sys_remove sys_rename sys_chdir sys_mkdir sys_rmdir sys_getcwd sys_is_directory sys_is_regular_file \
         sys_read_directory sys_system_command ml_input* ml_output* ml_flush* ml_seek* ml_channel_size* ml_close_channel \
         ml_mutex_lock ml_mutex_unlock mutex_lock mutex_unlock input_value output_value md5_chan",
    ),
    ("Sys_blocked_io", "ml_input* ml_output* ml_flush*"),
    (
        "Invalid_argument",
        "compare equal notequal lessthan lessequal greaterthan greaterequal create_bytes create_string make_vect make_float_vect \
         array_* floatarray_* uniform_array_* ba_* output_value* weak_* ephe_* final_register* install_signal_handler obj_* \
         format_int int32_format int64_format nativeint_format re_* unix_* blake2_* raw_backtrace_slot",
    ),
    ("Unix.Unix_error", "unix_*"),
];

const NEVER_FAIL: &str = "unix_time unix_times unix_gettimeofday unix_getpid unix_getppid unix_getuid unix_geteuid unix_getgid \
    unix_getegid unix_environment* unix_error_message unix_isatty unix_umask unix_alarm unix_exit unix_has_symlink \
    unix_inet_addr_of_string unix_getaddrinfo unix_getnameinfo unix_gethostby* unix_getprotoby* unix_getservby* unix_gethostname";

const CAPABILITIES: [(Capability, &str); 6] = [
    (
        Capability::Process,
        "sys_system_command unix_exec* unix_fork unix_spawn",
    ),
    (
        Capability::Network,
        "unix_socket unix_connect unix_bind unix_listen unix_accept unix_send* unix_recv* unix_getaddrinfo unix_getnameinfo \
         unix_gethostby*",
    ),
    (
        Capability::ReadFiles,
        "sys_open sys_file_exists sys_is_directory sys_is_regular_file sys_read_directory unix_open unix_opendir unix_stat* \
         unix_lstat* unix_access unix_readlink unix_realpath",
    ),
    (
        Capability::WriteFiles,
        "sys_open sys_remove sys_rename sys_mkdir sys_rmdir unix_open unix_unlink unix_rename unix_mkdir unix_rmdir unix_link \
         unix_symlink unix_mkfifo unix_chmod unix_chown unix_fchmod unix_fchown unix_truncate* unix_utimes",
    ),
    (
        Capability::Environment,
        "sys_getenv* sys_unsafe_getenv unix_environment*",
    ),
    (Capability::Unmarshal, "input_value*"),
];

impl Conduct {
    /// There is none for a function that OCaml does not come with, which may do anything.
    pub fn of(function: &Extern) -> Option<Self> {
        let name = function.name.as_bytes();
        let name = Some(name.strip_prefix(b"caml_").unwrap_or(name))
            .filter(|_| function.removable || is_distributed(name))?;
        let is_among = |list: &str| {
            let matches = |it: &str| {
                it.strip_suffix('*').map_or(name == it.as_bytes(), |start| {
                    name.starts_with(start.as_bytes())
                })
            };
            list.split_whitespace().any(matches)
        };
        let raises = RAISES
            .iter()
            .filter(|it| is_among(it.1) && !(it.1 == "unix_*" && is_among(NEVER_FAIL)));
        Some(Self {
            raises: raises.map(|it| it.0).collect(),
            capabilities: CAPABILITIES
                .iter()
                .filter(|it| is_among(it.1))
                .map(|it| it.0)
                .collect(),
            flags: match name {
                b"sys_open" => Some((1, &[0, 6, 7, 8], &[1, 2, 3, 4, 5, 6, 7, 8])),
                b"unix_open" => Some((
                    1,
                    &[0, 3, 8, 9, 10, 11, 12, 13, 14],
                    &[1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14],
                )),
                _ => None,
            },
        })
    }
}

/// A function through which values or control pass where the flow analysis cannot follow. An audit puts a model in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(
    missing_docs,
    reason = "`of_c` and `of_library` say what each stands for"
)]
pub enum Model {
    MatchWith,
    TryWith,
    Continue,
    Discontinue,
    Fiber,
    ContinueWith,
    DiscontinueWith,
    AllocStack,
    RunStack,
    Perform,
    Reperform,
    Force,
    ForceEither,
    Suspend,
    Thread,
    Spawn,
    Join,
    Finalise,
    FinaliseLast,
    Signal,
    Exchange,
    CompareAndSet,
    LoadField,
    ExchangeField,
    CompareAndSetField,
    Ignore,
}

impl Model {
    /// That of a C function.
    pub fn of_c(function: &Extern) -> Option<Self> {
        Some(match function.name.as_bytes().strip_prefix(b"caml_")? {
            b"alloc_stack" => Self::AllocStack,
            b"final_register" => Self::Finalise,
            b"final_register_called_without_value" => Self::FinaliseLast,
            b"install_signal_handler" => Self::Signal,
            b"atomic_exchange" => Self::Exchange,
            b"atomic_cas" => Self::CompareAndSet,
            b"atomic_load_field" => Self::LoadField,
            b"atomic_exchange_field" => Self::ExchangeField,
            b"atomic_cas_field" => Self::CompareAndSetField,
            b"restore_raw_backtrace" | b"domain_dls_set" | b"domain_dls_compare_and_set" => {
                Self::Ignore
            }
            _ => return None,
        })
    }

    /// That of a function of OCaml's own libraries, by its name in debugging information.
    pub fn of_library(name: &[u8]) -> Option<Self> {
        Some(
            match name
                .strip_prefix(b"Stdlib__")
                .unwrap_or(name.strip_prefix(b"Camlinternal").unwrap_or_default())
            {
                _ if name == b"Thread.create" => Self::Thread,
                b"Effect.Deep.match_with" => Self::MatchWith,
                b"Effect.Deep.try_with" => Self::TryWith,
                b"Effect.Deep.continue" => Self::Continue,
                b"Effect.Deep.discontinue" | b"Effect.Deep.discontinue_with_backtrace" => {
                    Self::Discontinue
                }
                b"Effect.Shallow.fiber" => Self::Fiber,
                b"Effect.Shallow.continue_with" => Self::ContinueWith,
                b"Effect.Shallow.discontinue_with"
                | b"Effect.Shallow.discontinue_with_backtrace" => Self::DiscontinueWith,
                b"Lazy.force_lazy_block" | b"Lazy.force_val_lazy_block" => Self::Force,
                b"Lazy.force_gen_lazy_block" => Self::ForceEither,
                b"Lazy.from_fun" => Self::Suspend,
                b"Domain.spawn" => Self::Spawn,
                b"Domain.join" => Self::Join,
                _ => return None,
            },
        )
    }
}

/// What a function of the standard library has to do with format strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formatting {
    /// It takes a format, and in the end gives no function.
    Entry,
    /// It takes one of a format's arguments, or gives that to its printer.
    Stage,
    /// It writes what the stages have gathered.
    Output,
}

impl Formatting {
    /// That of a function, by its name in debugging information.
    pub fn of(name: &[u8]) -> Option<Self> {
        let inner = [
            &b"Stdlib__Printf."[..],
            b"Stdlib__Format.",
            b"CamlinternalFormat.",
        ]
        .into_iter()
        .find_map(|it| name.strip_prefix(it))?;
        match inner {
            b"printf" | b"eprintf" | b"fprintf" | b"sprintf" | b"bprintf" | b"asprintf" => {
                Some(Self::Entry)
            }
            b"output_acc" | b"strput_acc" | b"bufput_acc" => Some(Self::Output),
            _ => (name.starts_with(b"CamlinternalFormat.make_") && name.ends_with(b"(fun)"))
                .then_some(Self::Stage),
        }
    }
}
