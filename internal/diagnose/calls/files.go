package calls

// The functions of package mpiio.
const (
	FileOpen = firstFile + iota
	FileClose
	FileSync
	FileGetSize
	FileSetSize
	FileSetView
	FileSeek
	FileRead
	FileReadAt
	FileReadAll
	FileReadAtAll
	FileWrite
	FileWriteAt
	FileWriteAll
	FileWriteAtAll
	FileIread
	FileIreadAt
	FileIreadAll
	FileIreadAtAll
	FileIwrite
	FileIwriteAt
	FileIwriteAll
	FileIwriteAtAll
	SaveArray
	LoadArray
	ArrayShape

	// Only the C library has these.
	FileReadShared
	FileWriteShared
	FileIreadShared
	FileIwriteShared
	FileReadOrdered
	FileWriteOrdered
	FileSeekShared
	FileGetPositionShared
	FileGetByteOffset
	FilePreallocate
	FileSetAtomicity
	FileSetInfo
)

// fileNames is in the order of those constants.
var fileNames = [...]string{
	"FileOpen", "FileClose", "FileSync", "FileGetSize", "FileSetSize", "FileSetView", "FileSeek",
	"FileRead", "FileReadAt", "FileReadAll", "FileReadAtAll",
	"FileWrite", "FileWriteAt", "FileWriteAll", "FileWriteAtAll",
	"FileIread", "FileIreadAt", "FileIreadAll", "FileIreadAtAll",
	"FileIwrite", "FileIwriteAt", "FileIwriteAll", "FileIwriteAtAll",
	"SaveArray", "LoadArray", "ArrayShape",
	"FileReadShared", "FileWriteShared", "FileIreadShared", "FileIwriteShared", "FileReadOrdered", "FileWriteOrdered",
	"FileSeekShared", "FileGetPositionShared", "FileGetByteOffset", "FilePreallocate", "FileSetAtomicity", "FileSetInfo",
}
