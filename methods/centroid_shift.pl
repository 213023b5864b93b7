# Usage: perl centroid_shift.pl REFERENCE.pnm TARGET.pnm OUTPUT.flo GAIN
use strict;
use warnings;

# The width, the height and the centre of brightness of a binary PGM or PPM file.
sub centre {
    open my $file, "<:raw", $_[0] or die "$_[0]: $!\n";
    my ($kind, $width, $height, $pixels) = do { local $/; <$file> } =~ /\A(P[56])\s(\d+) (\d+)\s255\s(.*)/s
        or die "$_[0]: not an 8-bit PGM or PPM file\n";
    my ($channels, $index, $mass, $x, $y) = ($kind eq "P6" ? 3 : 1, 0, 1e-9, 0, 0);
    for my $value (unpack "C*", $pixels) {
        my $pixel = int($index++ / $channels);
        $mass += $value;
        $x += $value * ($pixel % $width);
        $y += $value * int($pixel / $width);
    }
    return ($width, $height, $x / $mass, $y / $mass);
}

my ($reference, $target, $output, $gain) = @ARGV;
my ($width, $height, $x0, $y0) = centre($reference);
my (undef, undef, $x1, $y1) = centre($target);
open my $flow, ">:raw", $output or die "$output: $!\n";
print $flow "PIEH", pack("l<l<", $width, $height);
print $flow pack("f<f<", $gain * ($x1 - $x0), $gain * ($y1 - $y0)) x ($width * $height);
