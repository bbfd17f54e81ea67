<annotations>
  <version>1.1</version>
  <image id="0" name="a.png" width="200" height="100">
    <box label="cat" occluded="0" xtl="10" ytl="40" xbr="50" ybr="60" rotation="90" z_order="2"><attribute name="hat">red</attribute></box>
    <box label="cat" occluded="0" xtl="70" ytl="40" xbr="110" ybr="60" rotation="30" z_order="2"><attribute name="hat">red</attribute></box>
    <box label="cat" occluded="0" xtl="130" ytl="40" xbr="170" ybr="60"  z_order="2"><attribute name="hat">red</attribute></box>
  </image>
</annotations>
