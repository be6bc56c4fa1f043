"""What episodb raises. Unless a class says otherwise, the call changed nothing."""


class EpisodbError(Exception):
    """The base of them all."""


class InputError(EpisodbError, ValueError):
    """An episode, query, state or trajectory file makes no sense, or is past a limit."""


class DuplicateIdError(InputError):
    """The episode's id is taken."""


class NoSuchEpisodeError(EpisodbError, KeyError):
    """No episode has the id."""

    __str__ = Exception.__str__


class StorageError(EpisodbError, OSError):
    """The operating system refused or failed."""


class DatabaseNotFoundError(StorageError, FileNotFoundError):
    """There is no file to open."""


class DatabaseExistsError(StorageError, FileExistsError):
    """A new file was asked for where one already is."""


class CommitUncertainError(StorageError):
    """The disk failed during a commit, which is either whole or absent. Reopen the database to see."""


class MovedError(StorageError):
    """The file was deleted, renamed or replaced while it was being changed."""


class CannotEraseError(StorageError):
    """The commit would delete something, and the file cannot be rewritten to erase it."""


class NotErasedError(StorageError):
    """Something was deleted for good, but is still in the file's bytes. The next writer erases it."""


class RolledBackError(EpisodbError):
    """An earlier exception, such as KeyboardInterrupt, ended the transaction, which changed nothing."""


class FormatError(EpisodbError):
    """The file is no database, or one of a later release."""


class CorruptError(EpisodbError):
    """The file's bytes are not those that were written."""


class ReadOnlyError(EpisodbError):
    """The database is open for reading, or is a reduced copy."""


class BusyError(EpisodbError):
    """Another writer was in the way."""


class EmbedderError(EpisodbError):
    """The embedder is missing, is not the file's, or failed. A callable's own exception passes as it is."""


class ServerError(EpisodbError):
    """An OpenAI-compatible server cannot be reached, or refused."""


class ReplyError(ServerError):
    """The server works, but its model's reply was cut off or is unusable."""
