<?xml version="1.0" encoding="UTF-8"?>
<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/">
  <soap:Body>
    <MATMAS05 xmlns="urn:sap-com:document:sap:idoc:soap:messages">
      <IDOC BEGIN="1">
        <EDI_DC40 SEGMENT="1">
          <MANDT>100</MANDT>
          <DOCNUM>0000000000004713</DOCNUM>
          <MESTYP>MATMAS</MESTYP>
          <SNDPOR>SAPERP</SNDPOR>
          <SNDPRN>ERPCLNT100</SNDPRN>
        </EDI_DC40>
        <E1MARAM SEGMENT="1">
          <MATNR>000000000000001001</MATNR>
          <MATKL>011</MATKL>
          <BRGEW>/</BRGEW>
        </E1MARAM>
      </IDOC>
    </MATMAS05>
  </soap:Body>
</soap:Envelope>
