module example.com/stem

go 1.21
