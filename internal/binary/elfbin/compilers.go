package elfbin

import (
	"bytes"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
)

// These match a compiler and its version, as .comment, DWARF and a PDB spell them.
var (
	llvmProducer = regexp.MustCompile(`(clang|rustc) version (\d[\d.]*)`)
	gccProducer  = regexp.MustCompile(`(?:GCC: \([^\x00]*?\)|GNU (?:C|Fortran|GIMPLE|Ada|D|Objective-C)\S*) (\d[\d.]*)`)
	goVersion    = regexp.MustCompile(`\d[\d.]*\w*`)
)

// These match what shows a compiler where it has left no name.
var (
	clangCommand = regexp.MustCompile(`(^|[\x00/])clang(\+\+)?(-\d+)? `)
	rustLibrary  = regexp.MustCompile(`^[0-9a-f]{40}[/\\]library[/\\]`)
)

// IsGo reports whether the file is a Go program or library. Another language's program that links
// a Go archive is not, although it has a [File.GoBuild].
func (f *File) IsGo() bool {
	build := f.GoBuild()
	return build != nil && !slices.Contains(build.Settings, debug.BuildSetting{Key: "-buildmode", Value: "c-archive"})
}

// GoCompiler names the compiler of the file's Go code, as in "Go 1.26.8". It is empty if there is none.
func (f *File) GoCompiler() string {
	if build := f.GoBuild(); build != nil {
		return "Go " + goVersion.FindString(build.GoVersion)
	}
	return ""
}

// Compilers names the compilers that built the program, as in "clang 22.1.8". GCC builds every
// system's start-up code, so beside clang or rustc it takes DWARF to show that the program is GCC's.
func (f *File) Compilers() string {
	if f.IsGo() {
		return f.GoCompiler()
	}
	found := f.producers()
	if found.llvm == nil && f.HasLLVMCode() {
		return "" // it was built with -fno-ident
	}
	if found.llvm == nil || found.gccBytes > found.llvmBytes && 2*found.gccBytes > f.CodeBytes() {
		return strings.Join(found.gcc, ", ")
	}
	return strings.Join(found.llvm, ", ")
}

// HasLLVMCode reports whether the file shows that clang or rustc compiled any of it.
func (f *File) HasLLVMCode() bool {
	return f.producers().llvm != nil || f.Section(".llvm_bb_addr_map") != nil
}

// HasGCCCode reports whether DWARF shows that GCC compiled more of the file than its start-up code.
func (f *File) HasGCCCode() bool { return f.producers().gccBytes > startFileBytes }

// DescribesLLVMCode reports whether DWARF or a PDB gives any code to clang or rustc.
func (f *File) DescribesLLVMCode() bool { return f.producers().llvmBytes > 0 }

// CodeBytes returns the size of all functions.
func (f *File) CodeBytes() (sum uint64) {
	for i := range f.Funcs {
		if !f.Funcs[i].PLT {
			sum += uint64(f.Funcs[i].Size)
		}
	}
	return sum
}

// producers holds the compilers that a file names, sorted, and how much code DWARF gives to each kind.
type producers struct {
	llvm, gcc           []string
	llvmBytes, gccBytes uint64
}

func (f *File) readProducers() (found producers) {
	comment := string(f.Remarks(".comment"))
	found.llvm, found.gcc = compilersIn(comment)
	namesLLVM, namesGCC := found.llvm != nil, found.gcc != nil

	// Most units of a program have one producer, and matching is slow.
	sizes := map[string]uint64{}
	for _, unit := range f.Units() {
		name, _, _ := strings.Cut(unit.Producer, " -")
		sizes[name] += unit.Bytes
	}
	for _, object := range f.Objects {
		sizes[object.Producer] += object.Bytes
	}
	for producer, size := range sizes {
		llvm, gcc := compilersIn(producer)
		if llvm != nil {
			found.llvmBytes += size
		} else if gcc != nil {
			found.gccBytes += size
		}
		// Packaging may remove the comment, and -fno-ident leaves a compiler out of it.
		if !namesLLVM {
			found.llvm = append(found.llvm, llvm...)
		}
		if !namesGCC {
			found.gcc = append(found.gcc, gcc...)
		}
	}
	// A Mach-O file has no comment, and a recorded command line names the compiler without its version.
	if found.llvm == nil && found.gcc == nil && clangCommand.Match(f.Remarks(".GCC.command.line")) {
		found.llvm = []string{"clang"}
	}
	// A Rust program keeps the paths of its standard library, for the messages of panics.
	if found.llvm == nil && found.gcc == nil {
		constants, _ := f.Data(f.Section(".rodata")) // a damaged section just holds none
		if _, rest, ok := bytes.Cut(constants, []byte("/rustc/")); ok && rustLibrary.Match(rest) {
			found.llvm = []string{"rustc"}
		}
	}
	slices.Sort(found.llvm)
	slices.Sort(found.gcc)
	found.llvm, found.gcc = slices.Compact(found.llvm), slices.Compact(found.gcc)
	return found
}

func compilersIn(text string) (llvm, gcc []string) {
	for _, m := range llvmProducer.FindAllStringSubmatch(text, -1) {
		llvm = append(llvm, m[1]+" "+m[2])
	}
	for _, m := range gccProducer.FindAllStringSubmatch(text, -1) {
		gcc = append(gcc, "GCC "+m[1])
	}
	return llvm, gcc
}
