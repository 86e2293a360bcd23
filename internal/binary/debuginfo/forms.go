package debuginfo

import (
	"debug/dwarf"

	"github.com/pgogate/pgogate/internal/fileio"
)

// A form says how DWARF encodes an attribute's value.
type form uint64

// The forms of DWARF 2 to 5, and GNU's for a supplementary file.
const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formGNURefAlt     form = 0x1f20
	formGNUStrpAlt    form = 0x1f21
)

func (h *unitHeader) skipValue(c *fileio.Cursor, f form) {
	var size uint64
	switch f {
	case formFlagPresent, formImplicitConst:
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		size = 1
	case formData2, formRef2, formStrx2, formAddrx2:
		size = 2
	case formStrx3, formAddrx3:
		size = 3
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		size = 4
	case formData8, formRef8, formRefSig8, formRefSup8:
		size = 8
	case formData16:
		size = 16
	case formAddr:
		size = uint64(h.addressSize)
	case formRefAddr:
		size = uint64(h.referenceSize())
	case formStrp, formSecOffset, formStrpSup, formLineStrp, formGNURefAlt, formGNUStrpAlt:
		size = uint64(h.offsetSize)
	case formBlock1:
		size = uint64(c.U8())
	case formBlock2:
		size = uint64(c.U16())
	case formBlock4:
		size = uint64(c.U32())
	case formBlock, formExprloc:
		size = c.ULEB()
	case formSdata, formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx:
		skipLEB(c)
	case formString:
		c.CString()
	default:
		c.Fail("found an attribute of form %#x, want one of DWARF 2 to 5", uint64(f))
	}
	c.Bytes(size)
}

// skipLEB skips a number of any size, signed or not.
func skipLEB(c *fileio.Cursor) {
	const more = 0x80
	for last := false; !last; {
		last = c.U8()&more == 0
	}
}

// referenceSize returns the size of a reference to another unit.
func (h *unitHeader) referenceSize() int {
	if h.version == 2 {
		return h.addressSize
	}
	return h.offsetSize
}

// readReference returns the entry that a value refers to, or 0 if that is not in .debug_info.
func (h *unitHeader) readReference(c *fileio.Cursor, f form) dwarf.Offset {
	var inUnit uint64
	switch f {
	case formRefAddr:
		return dwarf.Offset(c.Word(h.referenceSize()))
	case formRef1:
		inUnit = uint64(c.U8())
	case formRef2:
		inUnit = uint64(c.U16())
	case formRef4:
		inUnit = uint64(c.U32())
	case formRef8:
		inUnit = c.U64()
	case formRefUdata:
		inUnit = c.ULEB()
	default:
		h.skipValue(c, f)
		return 0
	}
	return dwarf.Offset(h.start + inUnit)
}
