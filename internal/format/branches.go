package format

import (
	"math/bits"
	"slices"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/boltyaml"
	"github.com/pgogate/pgogate/internal/format/fdata"
	"github.com/pgogate/pgogate/internal/format/perf"
	"github.com/pgogate/pgogate/internal/format/preagg"
	"github.com/pgogate/pgogate/internal/format/stamp"
)

// Branches is the sum of some branch profiles. The zero value is empty.
type Branches struct {
	// Addressed holds the files by address, and Stamps says which code pgogate recorded them from.
	Addressed branch.Set
	Stamps    []stamp.Stamp
	// Coverage sums what perf's recordings say of their samples. Mapped names one
	// whose mappings gave it link-time addresses, if there is any.
	Coverage perf.Coverage
	Mapped   string
	// Fdata and YAML hold the files by name. They become branch records once the binary says where the names are.
	Fdata *fdata.File
	YAML  []*boltyaml.File
}

// Add reads a file whose content [Content.IsBranches].
func (b *Branches) Add(f *fileio.File, binary Binary) error {
	return formats[f.Kind].addBranches(b, f, binary)
}

// IsNamed reports whether the files name places by function, and not by address.
func (b *Branches) IsNamed() bool { return b.Fdata != nil || len(b.YAML) > 0 }

// Sampled reports whether the files have plain samples in place of branches.
func (b *Branches) Sampled() bool {
	if b.Fdata != nil {
		return b.Fdata.Sampled
	}
	if len(b.YAML) > 0 {
		return b.YAML[0].Sampled
	}
	return b.Addressed.Sampled()
}

// CountsByName sums the counts of each function in the files by name.
func (b *Branches) CountsByName() map[string]uint64 {
	counts := map[string]uint64{}
	if b.Fdata != nil {
		for name, count := range b.Fdata.Counts() {
			counts[b.Fdata.Names[name]] = count
		}
	}
	for _, file := range b.YAML {
		for i := range file.Funcs {
			counts[file.Funcs[i].Alias()] += file.Funcs[i].Count()
		}
	}
	return counts
}

func (b *Branches) addPreagg(f *fileio.File, binary Binary) error {
	set := &b.Addressed
	ownBefore, samplesBefore, wasSampled := set.Own, sumSamples(set), set.Sampled()
	stamps, err := preagg.Read(f, set, func() []byte {
		if file := binary(); file != nil {
			return file.BuildID
		}
		return nil
	})
	if err != nil {
		return err
	}
	b.Stamps = append(b.Stamps, stamps...)
	// Samples do not count beside branches, so a file of samples alone would be lost.
	added := set.Own - ownBefore
	isSampled := added == sumSamples(set)-samplesBefore
	if ownBefore > 0 && added > 0 && isSampled != wasSampled {
		return mixedKinds(f.Path)
	}
	return nil
}

func sumSamples(set *branch.Set) (sum uint64) {
	for _, s := range set.Samples {
		sum += s.Count
	}
	return sum
}

func (b *Branches) addPerfData(f *fileio.File, binary Binary) error {
	recording, err := perf.ReadData(f, binary)
	if err != nil {
		return err
	}
	return b.addRecording(f.Path, recording)
}

func (b *Branches) addPerfScript(f *fileio.File, binary Binary) error {
	recording, err := perf.ReadScript(f, binary)
	if err != nil {
		return err
	}
	return b.addRecording(f.Path, recording)
}

func (b *Branches) addRecording(path string, recording *perf.Recording) error {
	if _, carry := bits.Add64(b.Addressed.Total, recording.Total, 0); carry != 0 {
		return overflow(path)
	}
	if b.Addressed.Own > 0 && b.Addressed.Sampled() != recording.Sampled() {
		return mixedKinds(path)
	}
	b.Addressed.Take(&recording.Set)
	b.Coverage.Add(recording.Coverage)
	if !recording.Unmapped {
		b.Mapped = path
	}
	return nil
}

func (b *Branches) addFdata(f *fileio.File, _ Binary) error {
	if b.Fdata == nil {
		b.Fdata = &fdata.File{}
	}
	if err := b.Fdata.Read(f); err != nil {
		return err
	}
	return b.checkNamed(f.Path)
}

func (b *Branches) addYAML(f *fileio.File, _ Binary) error {
	files, err := boltyaml.Read(f)
	if err != nil {
		return err
	}
	b.YAML = append(b.YAML, files...)
	return b.checkNamed(f.Path)
}

// checkNamed makes sure that the files by name can be added up.
func (b *Branches) checkNamed(path string) error {
	if slices.ContainsFunc(b.YAML, func(file *boltyaml.File) bool { return file.Sampled != b.Sampled() }) {
		return mixedKinds(path)
	}
	var total, carry uint64
	if b.Fdata != nil {
		total = b.Fdata.Total
	}
	for _, file := range b.YAML {
		total, carry = bits.Add64(total, file.Total, 0)
		if carry != 0 {
			return overflow(path)
		}
	}
	return nil
}

func mixedKinds(path string) error {
	return fileio.Errorf(path, "found both branches and plain samples, want one kind").Hint("measure the samples by themselves")
}

func overflow(path string) error {
	return fileio.Errorf(path, "the counts add up to more than 2^64-1").Hint("a counter is corrupt: record the profile again")
}
